package provider

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/lbshim/lbshim/internal/finding"
)

// maxTypos is how many edits a misspelt key may be away from the one that was meant.
const maxTypos = 3

// speller finds the key that a misspelt one stands for.
type speller struct {
	vendor *vendor
	known  []spelling
	// brand is the word that the vendor's keys start with under a shared domain, such as "scw-".
	brand string
}

type spelling struct {
	name, lower string
	// domain and base are the two sides of the slash, and rest is what follows the vendor's prefix.
	domain, base, rest string
	// misnomer is set when lower is the key's mistakenAs, which is a guess already.
	misnomer bool
	// words is rest without its separators.
	words   string
	letters uint32
}

func newSpeller(v *vendor) speller {
	sp := speller{vendor: v}
	if len(v.prefixes) > 0 {
		base := spell(v.prefixes[0]).base
		sp.brand = base[:strings.IndexByte(base, '-')+1]
	}
	for _, k := range v.keys {
		if k.anywhere {
			continue
		}
		known := spell(k.name)
		rest, _ := v.cutPrefix(k.name)
		known.rest, known.words = strings.ToLower(rest), squeeze(rest)
		sp.known = append(sp.known, known)
		if k.mistakenAs != "" {
			mistake := spell(k.mistakenAs)
			mistake.name, mistake.rest, mistake.words, mistake.misnomer = known.name, known.rest, known.words, true
			sp.known = append(sp.known, mistake)
		}
	}
	return sp
}

func spell(name string) spelling {
	s := spelling{name: name, lower: strings.ToLower(name)}
	slash := strings.LastIndexByte(s.lower, '/')
	s.domain, s.base = s.lower[:max(slash, 0)], s.lower[slash+1:]
	for _, c := range []byte(s.lower) {
		// Odd or even counts: an edit flips at most two bits.
		s.letters ^= 1 << (c % 32)
	}
	return s
}

// suggest returns the key that name is a misspelling of, if any. Most keys that reach it belong to other tools,
// so cheap tests come before each edit distance.
func (sp speller) suggest(name string, ownPrefix bool) string {
	given := spell(name)
	var plausible []*spelling
	lower := func(known *spelling) string { return known.lower }
	for i := range sp.known {
		known := &sp.known[i]
		if bits.OnesCount32(known.letters^given.letters) <= 2*maxTypos &&
			(!ownPrefix || finding.Closest(given.lower, min(known.tolerance(given), maxTypos), []*spelling{known}, lower) == 0) {
			plausible = append(plausible, known)
		}
	}
	if at := finding.Closest(given.lower, maxTypos, plausible, lower); at >= 0 {
		return plausible[at].name
	}
	if ownPrefix {
		rest, _ := sp.vendor.cutPrefix(name)
		return cmp.Or(sp.similarWords(rest), sp.nearest(rest))
	}
	return cmp.Or(sp.underOtherPrefix(given), sp.withoutPrefix(given))
}

// tolerance is how many edits still point to this key. A few turn any short name into any other.
func (s *spelling) tolerance(given spelling) int {
	const short = 5
	if swapped := s.letters == given.letters; s.misnomer || len(s.rest) <= short && !swapped {
		return 1
	}
	return max(2, len(s.rest)/3)
}

// withoutPrefix finds a key that was written bare. A single word such as "type" or "hostname" could be anyone's.
func (sp speller) withoutPrefix(given spelling) string {
	const longerThanAWord = 12
	if given.domain != "" || len(given.base) < longerThanAWord && !strings.Contains(given.base, "-") {
		return ""
	}
	return sp.sameWords(given.base)
}

// underOtherPrefix finds a key whose prefix is more than a typo away.
func (sp speller) underOtherPrefix(given spelling) string {
	for i := range sp.known {
		// A base such as "hostname" could be any tool's. One that holds part of the prefix could not.
		if known := &sp.known[i]; given.base == known.base && (known.base != known.rest || nearDomain(given.domain, known.domain)) {
			return known.name
		}
	}
	branded := strings.Contains(given.lower, string(sp.vendor.name)) || sp.brand != "" && strings.HasPrefix(given.base, sp.brand)
	for rest := given.base; branded && rest != ""; _, rest, _ = strings.Cut(rest, "-") {
		if meant := sp.nearest(rest); meant != "" {
			return meant
		}
	}
	return ""
}

// nearest returns the key whose name after the prefix is closest to rest, within one edit in eight letters.
func (sp speller) nearest(rest string) string {
	if at := finding.Closest(rest, min(len(rest)/8, maxTypos), sp.known, func(known spelling) string { return known.rest }); at >= 0 {
		return sp.known[at].name
	}
	return ""
}

func nearDomain(given, known string) bool {
	return finding.Closest(given, len(known)/3, []string{known}, strings.ToLower) == 0
}

// sameWords returns the key whose name after the prefix is rest, hyphens aside.
func (sp speller) sameWords(rest string) string {
	words := squeeze(rest)
	for _, known := range sp.known {
		if known.words == words {
			return known.name
		}
	}
	return ""
}

// similarWords also takes a name with a word too many or too few, such as proxy-protocol for uses-proxyprotocol.
func (sp speller) similarWords(rest string) string {
	const distinctive = 8
	if same := sp.sameWords(rest); same != "" {
		return same
	}
	words := squeeze(rest)
	for _, known := range sp.known {
		short, long := words, known.words
		if len(short) > len(long) {
			short, long = long, short
		}
		if len(short) >= distinctive && 3*len(short) >= 2*len(long) && strings.Contains(long, short) {
			return known.name
		}
	}
	return ""
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "")

func squeeze(name string) string { return separators.Replace(strings.ToLower(name)) }
