package record

import (
	json "github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/s2"
)

// Pack puts a cluster's volumes and workloads away, in about a tenth of the memory, while the rest of the fleet is read.
func (c *Cluster) Pack() {
	if c.packed != "" {
		return
	}
	// Only a date past the year 9999 has no JSON form. Its cluster stays as it is.
	if data, err := json.Marshal(Storage{Volumes: c.Volumes, Workloads: c.Workloads, Templates: c.Templates}); err == nil {
		c.packed, c.packedVolumes = string(s2.Encode(nil, data)), len(c.Volumes)
		c.Volumes, c.Workloads, c.Templates = nil, nil, nil
	}
}

// Unpack brings back what Pack put away, if anything.
func (c *Cluster) Unpack() {
	if c.packed == "" {
		return
	}
	data, err := s2.Decode(nil, []byte(c.packed))
	if err == nil {
		err = json.Unmarshal(data, &c.Storage)
	}
	if err != nil {
		panic(err) // These bytes never left the process.
	}
	c.packed, c.packedVolumes = "", 0
}

// CountVolumes returns the number of its volumes, packed or not.
func (c *Cluster) CountVolumes() int { return len(c.Volumes) + c.packedVolumes }
