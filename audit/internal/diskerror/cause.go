package diskerror

import (
	"regexp"
	"strconv"
)

var (
	quotaError = regexp.MustCompile(`(?i)quota '([A-Z0-9_]+)' exceeded\.(?:\s+Limit: ([0-9]+))?`)
	quotaCode  = regexp.MustCompile(`QUOTA_EXCEEDED|quotaExceeded`)
	keyError   = regexp.MustCompile(`(?i)cloud ?kms|cryptoKey|kmsPermissionDenied|kms key`)
	keyState   = regexp.MustCompile(`(?i)disabled|not enabled|destroy`)
	leastIOPS  = regexp.MustCompile(`(?i)provisioned IOPS cannot be smaller than ([0-9]+)`)
	stockout   = regexp.MustCompile(`RESOURCE_POOL_EXHAUSTED|does not have enough resources`)
	parameter  = regexp.MustCompile(`(?i)failed to extract parameters|parameters contains? invalid|field 'resource\.(type|provisioned\w+|labels)'`)
	inUse      = regexp.MustCompile(`RESOURCE_IN_USE_BY_ANOTHER_RESOURCE|is already being used by`)
	conversion = regexp.MustCompile(`run the conversion tool|requires restriping`)
	denied     = regexp.MustCompile(`(?i)required 'compute\.disks\.[a-z]+' permission`)
)

// Quota finds a quota that is used up. Its metric is "" and its limit 0 where the message does not give them.
func Quota(message string) (metric string, limit int64, ok bool) {
	match := quotaError.FindStringSubmatch(message)
	if match == nil {
		return "", 0, quotaCode.MatchString(message)
	}
	return match[1], number(match[2]), true
}

// AboutKey reports whether a Cloud KMS key could not be used, and whether that is because it is switched off.
func AboutKey(message string) (about, disabled bool) {
	about = keyError.MatchString(message)
	return about, about && keyState.MatchString(message)
}

// LeastIOPS returns the IOPS that a disk must have at the size that was asked for, or 0.
func LeastIOPS(message string) int64 {
	if match := leastIOPS.FindStringSubmatch(message); match != nil {
		return number(match[1])
	}
	return 0
}

// Stockout reports whether a zone has no capacity left.
func Stockout(message string) bool { return stockout.MatchString(message) }

// BadParameter reports whether a StorageClass has a setting that the driver or Compute Engine refuses.
func BadParameter(message string) bool { return parameter.MatchString(message) }

// InUse reports whether another VM holds the disk.
func InUse(message string) bool { return inUse.MatchString(message) }

// Denied reports whether the driver has no permission to use the disk.
func Denied(message string) bool { return denied.MatchString(message) }

// NeedsConversion reports whether the disk is tied to another generation of machines.
func NeedsConversion(message string) bool { return conversion.MatchString(message) }

// number gives 0 for one that no disk or quota has.
func number(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return n
}
