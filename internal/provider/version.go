package provider

import (
	"slices"
	"strconv"
	"strings"
)

// always is the "since" of something that every version has.
const always = "0.0"

// release is a controller's major, minor and patch version.
type release [3]int

// parseRelease reads 1.2, v1.2.3 or v1.2.3-suffix. It does not allocate, as Read compares versions.
func parseRelease(version string) (release, bool) {
	var parsed release
	if end := strings.IndexAny(version, "-+"); end >= 0 {
		version = version[:end]
	}
	count := 0
	for part := range strings.SplitSeq(strings.TrimPrefix(version, "v"), ".") {
		n, err := strconv.Atoi(part)
		if err != nil || count == len(parsed) {
			return release{}, false
		}
		parsed[count] = n
		count++
	}
	return parsed, count >= 2
}

// IsVersion reports whether text can stand for a controller's version.
func IsVersion(text string) bool {
	_, ok := parseRelease(text)
	return ok
}

// atLeast reports whether the controller is of the given version or later. With no providerVersion it is the newest.
func (p *Provider) atLeast(since string) bool {
	if p.version == "" || since == "" {
		return true
	}
	first, _ := parseRelease(since)
	return slices.Compare(p.release[:], first[:]) >= 0
}

// is reports whether the config names exactly this version.
func (p *Provider) is(version string) bool {
	other, _ := parseRelease(version)
	return p.version != "" && p.release == other
}
