package storage

import storagev1 "k8s.io/api/storage/v1"

// DefaultClass returns the class that a claim gets when it names none, or nil.
func DefaultClass(classes []*storagev1.StorageClass) *storagev1.StorageClass {
	return defaultClass(classes)
}
