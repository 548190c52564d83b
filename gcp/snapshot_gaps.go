package gcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/fleetaudit/fleetaudit/gcp/internal/snapshot"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// readOfLists says how far a snapshot's files show all of a source.
func readOfLists(source inventory.Source, lists snapshot.Coverage, remedy string) inventory.Read {
	read := unlisted(source, "the snapshot has none, which does not prove that none exist")
	switch listed := lists.Listed(); {
	case listed.Everywhere && len(listed.Except) > 0:
		return partial(source, listed.Except)
	case listed.Everywhere:
		return complete(source)
	case len(listed.Only) > 0:
		read.Reason = "the snapshot lists only " + strings.Join(listed.Only, ", ")
	case lists.Cut():
		read.Reason = "the snapshot holds only some pages of the list"
	case lists.Singles:
		read.Reason = "the snapshot has only single objects, which does not prove that no others exist"
	}
	read.Remedy = remedy
	return read
}

// readsOfKinds gives one remedy for all the kinds that a cluster's files lack.
func (r *replay) readsOfKinds(key inventory.ClusterKey, known inventory.Reads, objects *snapshot.Objects) inventory.Reads {
	var reads inventory.Reads
	var paths []string
	for _, kind := range kinds.Listed {
		if r.wants(kind.Source) && !said(known, kind.Source) {
			read := readOfLists(kind.Source, r.files.Coverage(objects.Lists, kind.Source), "")
			// Files without a guard leave nothing unchecked, and only a list of the kind shows that the cluster serves it.
			if slices.Contains(inventory.GuardSources, kind.Source) && !objects.Lists[kind.Source].Listed().Everywhere {
				continue
			}
			if reads = append(reads, read); read.State == inventory.Unlisted {
				paths = append(paths, kind.Path())
			}
		}
	}
	slices.Sort(paths)
	for i := range reads {
		if reads[i].State == inventory.Unlisted {
			// Unlike kubectl's usual output, these lists name their kind even when they are empty.
			reads[i].Remedy = r.toAdd("the cluster's", `for p in `+strings.Join(paths, " ")+"; do "+kubectl(key)+` get --raw $p >> ${p##*/}.json; done`)
			if objects.NodesLeftOut {
				reads[i].State, reads[i].Reason = inventory.Failed, "the export failed: the cluster has running VMs, and its files hold no Node"
			}
		}
	}
	return reads
}

// toAdd words the remedy for what a snapshot lacks.
func (r *replay) toAdd(folder, command string) string {
	if r.files.Scope != nil {
		return "Take the snapshot again, with the checks that need this switched on."
	}
	return "In " + folder + " folder, run: " + command
}

// kubectl names the cluster, so that the command cannot export another. Without a name, the shell stops until the reader sets one.
func kubectl(key inventory.ClusterKey) string {
	if key.Context() == "" {
		return `kubectl --context "${CONTEXT:?}"`
	}
	return "kubectl --context " + shellescape.Quote(key.Context())
}

// gcloud is the remedy that adds a command's output to a file, which may hold several JSON values.
func (r *replay) gcloud(file string, words ...string) string {
	return r.toAdd("the snapshot's", fmt.Sprintf("gcloud %s --format=json >> %s", shellescape.QuoteCommand(words), shellescape.Quote(file)))
}

var gcloudLists = map[inventory.Source]string{
	inventory.Clusters: "container clusters", inventory.Disks: "compute disks", inventory.Instances: "compute instances",
	inventory.InstanceGroups: "compute instance-groups", inventory.Accounts: "iam service-accounts",
}

func (r *replay) toList(source inventory.Source, project string) string {
	project = cmp.Or(project, "PROJECT")
	words := strings.Fields(gcloudLists[source])
	return r.gcloud(words[1]+".json", append(words, "list", "--project="+project)...)
}

// toGet is the remedy for a project, folder or organization, or with get-iam-policy also for an account.
func (r *replay) toGet(verb, resource, suffix string) string {
	collection, name, _ := strings.Cut(resource, "/")
	if strings.Contains(resource, "@") {
		collection, name = "serviceAccounts", resource
	}
	file := strings.ReplaceAll(strings.TrimPrefix(resource, "projects/"), "/", ".") + suffix
	// A name may come from an annotation, so none may pass as a flag.
	return r.gcloud("./"+file, append(strings.Fields(gcloudGroups[collection]), verb, strings.TrimLeft(name, "-"))...)
}

func notHeld(what, remedy string) error {
	return &fault{unlisted: true, reason: "the snapshot lacks " + what, remedy: remedy}
}
