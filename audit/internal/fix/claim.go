package fix

import (
	"encoding/json"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// ClaimChange is what differs in a claim that is made again.
type ClaimChange struct {
	Class  string                              `json:"storageClassName,omitempty"`
	Volume string                              `json:"volumeName,omitempty"`
	Modes  []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	// Selector is null to drop it.
	Selector json.RawMessage `json:"selector,omitempty"`
	// Source and SourceRef are two names for one setting, and must agree.
	Source    *corev1.TypedLocalObjectReference `json:"dataSource,omitempty"`
	SourceRef *corev1.TypedLocalObjectReference `json:"dataSourceRef,omitempty"`
	Resources corev1.VolumeResourceRequirements `json:"resources,omitzero"`
}

// AtLeast raises the claim's size if it is below a minimum.
func (c *ClaimChange) AtLeast(haveGiB, leastGiB int64) {
	if haveGiB < leastGiB {
		c.Resources.Requests = storage(leastGiB)
	}
}

func storage(gib int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(gib<<30, resource.BinarySI)}
}

// fresh is the part of a merge patch that strips a saved claim of what the cluster added to it.
const fresh = `"metadata":{"resourceVersion":null,` +
	`"annotations":{"pv.kubernetes.io/bind-completed":null,"volume.kubernetes.io/selected-node":null}}`

// savedAs names the file that holds a claim while it is made again.
func (s Writer) savedAs(volume *record.Volume) string {
	return "./" + s.Key.Name + "." + volume.Namespace + "." + volume.Name + ".json"
}

// saveClaim never overwrites its file, so a second try cannot lose the first copy.
func (s Writer) saveClaim(volume *record.Volume) string {
	file := shellescape.Quote(s.savedAs(volume))
	return "test -s " + file + " || " + s.Kubectl(volume.Namespace, "get", "pvc", shell.Name(volume.Name), "-o", "json") + " > " + file
}

// restoreClaim creates the claim from its saved copy, which keeps its labels and annotations.
func (s Writer) restoreClaim(volume *record.Volume, change ClaimChange) string {
	patch := fmt.Sprintf(`{%s,"spec":%s}`, fresh, shell.JSON(change))
	return patched(s.savedAs(volume), []byte(patch)) + " | " + s.Kubectl("", "create", "-f", "-")
}

// Remake returns the commands that make a pending claim again with a change. They stop if it has been bound meanwhile.
func (s Writer) Remake(volume *record.Volume, edit func(*ClaimChange)) []string {
	var change ClaimChange
	edit(&change)
	phase := s.Kubectl(volume.Namespace, "get", "pvc", shell.Name(volume.Name), "-o", "jsonpath={.status.phase}")
	remove := s.Kubectl(volume.Namespace, "delete", "pvc", shell.Name(volume.Name))
	return []string{
		s.saveClaim(volume),
		shell.Step("Only while it is still pending, and so holds no data", fmt.Sprintf(`test "$(%s)" = Pending && %s`, phase, remove)),
		s.restoreClaim(volume, change),
	}
}

// FromSnapshot returns the fix that fills a claim from a snapshot of another, in place of a clone.
func (s Writer) FromSnapshot(volume *record.Volume, source string) result.Fix {
	const group = "snapshot.storage.k8s.io"
	name, class := shell.Suffixed(source, "for-"+volume.Name), shell.Suffixed(volume.Namespace+"-"+volume.Name, "disks")
	create := func(format string, args ...any) string {
		return s.Create(json.RawMessage(fmt.Sprintf(format, args...)))
	}
	snapshot := &corev1.TypedLocalObjectReference{APIGroup: new(group), Kind: "VolumeSnapshot", Name: name}
	fix := s.AskAgain("Fill it from a snapshot of "+source+", which can be restored as any type", volume,
		ClaimChange{Source: snapshot, SourceRef: snapshot},
		create(`{"apiVersion":"%s/v1","kind":"VolumeSnapshotClass","metadata":{"name":%q},"driver":%q,"deletionPolicy":"Delete"}`,
			group, class, inventory.CSIDriver),
		create(`{"apiVersion":"%s/v1","kind":"VolumeSnapshot","metadata":{"namespace":%q,"name":%q},`+
			`"spec":{"volumeSnapshotClassName":%q,"source":{"persistentVolumeClaimName":%q}}}`, group, volume.Namespace, name, class, source))
	fix.Notes = append(fix.Notes, "The snapshot costs money until you delete it.")
	return fix
}
