package provider

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var updatePage = flag.Bool("update-page", false, "rewrite docs/providers.md")

const (
	pagePath = "../../docs/providers.md"
	// Each recording is named PROVIDER-VERSION.jsonl.
	recordingsPath = "../../test/recordings/testdata"
	pageCommand    = "go test ./internal/provider -run TestProvidersPage -update-page"
)

const pageIntro = `# Providers

<!-- Generated from the tables in internal/provider. To regenerate: ` + pageCommand + ` -->

What lbshim knows about each cloud controller. 'lbshim providers [NAME]' prints the same. The facts come from the
source of each at the version read. Those with a version run were also [compared with the real controller](conformance.md),
on a fake of the cloud's API. None was tried against the cloud itself. For a cloud that is not here, declare a
[custom provider](custom-providers.md).

lbshim assumes the newest controller. Set 'providerVersion' if yours is older: a key marked "from" a later version then
counts as unset. A key that is newer than these lists gets a warning, never a denial.

`

func TestProvidersPageIsCurrent(t *testing.T) {
	set, err := NewSet(Settings{})
	if err != nil {
		t.Fatal(err)
	}
	want := renderPage(set.Describe(), versionsRun(t))
	if *updatePage {
		if err := os.WriteFile(pagePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(pagePath); err != nil || string(got) != want {
		t.Errorf("docs/providers.md is stale or missing (read error: %v); regenerate it with: %s", err, pageCommand)
	}
}

// The README's table shows what each provider's writers do with a new Service.
func TestProvidersPageInTheReadmeIsCurrent(t *testing.T) {
	const path, begin, end = "../../README.md", "<!-- Generated: " + pageCommand + " -->\n\n", "<!-- End of the generated table -->"
	readme, err := os.ReadFile(path)
	head, rest, _ := strings.Cut(string(readme), begin)
	_, tail, found := strings.Cut(rest, end)
	if err != nil || !found {
		t.Fatalf("README.md has no generated table (read error: %v)", err)
	}
	want := head + begin + intentTable(t) + end + tail
	if *updatePage {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(readme) != want {
		t.Errorf("the table in README.md is stale; regenerate it with: %s", pageCommand)
	}
}

// intentTable has one row for all the providers that take the same requests.
func intentTable(t *testing.T) string {
	var rows [][]string
	add := func(title string, p *Provider, f Fixture) {
		cells := intentCells(p, f)
		if at := slices.IndexFunc(rows, func(row []string) bool { return slices.Equal(row[1:], cells) }); at >= 0 {
			rows[at][0] += ", " + title
		} else {
			rows = append(rows, append([]string{title}, cells...))
		}
	}
	for _, p := range managedProviders(t) {
		if p.Name() == AWS {
			add("`aws` NLB", p, Fixture{Keys: Keys{"type": "nlb-ip"}})
			add("`aws` Classic", p, Fixture{})
		} else {
			add(codeSpans(string(p.Name())), p, Fixture{})
		}
	}
	var p page
	p.table([]string{"Provider", "`proxy-protocol`", "`preserve-client-ip`", "`ip-pool`", "`l4-mode`"}, rows)
	return p.String()
}

func intentCells(p *Provider, f Fixture) []string {
	takes := func(write writer) bool { _, err := write(p, f.Service(p)); return err == nil }
	either := func(holds bool, yes, no string) string { return map[bool]string{true: yes, false: no}[holds] }
	// onlyWith names the condition under which a writer takes what it refuses on a plain Service.
	onlyWith := func(keys Keys, write writer, condition string) string {
		maps.Copy(keys, f.Keys)
		_, err := write(p, Fixture{Keys: keys}.Service(p))
		return either(err == nil, condition, "no")
	}
	proxy := takes(askProxy(ProxyOn))
	return []string{
		either(proxy, "yes", onlyWith(Keys{azureLink: "true"}, askProxy(ProxyOn), "Private Link only")),
		either(takes(askClientIP(true)), "yes", either(proxy, "with PROXY", "no")),
		either(takes(askAddress("10.0.0.5")) || takes(askAddress(liveIP)) || takes(askPool("blue")), "yes",
			onlyWith(Keys{awsSubnets: "a"}, askAddress("10.0.0.5"), "new, internal, one subnet")),
		either(takes(askL4(false)), "L4 or HTTP", "L4"),
	}
}

// versionsRun goes by the recordings, so that the page cannot claim a run that left none.
func versionsRun(t *testing.T) map[Name][]string {
	files, err := os.ReadDir(recordingsPath)
	if err != nil {
		t.Fatal(err)
	}
	run := map[Name][]string{}
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".jsonl"); ok {
			dash := strings.LastIndex(name, "-")
			run[Name(name[:dash])] = append(run[Name(name[:dash])], name[dash+1:])
		}
	}
	return run
}

type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

func (p *page) table(header []string, rows [][]string) {
	for _, row := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		for _, cell := range row {
			fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		p.WriteString("|\n")
	}
	p.WriteString("\n")
}

func renderPage(all []Description, run map[Name][]string) string {
	var p page
	p.WriteString(strings.ReplaceAll(pageIntro, "'", "`"))
	var served, leftAlone [][]string
	for _, d := range all {
		if d.LeftAlone == "" {
			served = append(served, []string{fmt.Sprintf("[`%s`](#%s)", d.Name, d.Name), d.Title, d.VersionRead,
				cmp.Or(strings.Join(run[d.Name], ", "), "only read"), d.NativeIPMode()})
		} else {
			leftAlone = append(leftAlone, []string{codeSpans(string(d.Name)), d.LeftAlone, recognisedBy(d), codeSpans(d.KeyPrefixes...), d.Source + " " + d.VersionRead})
		}
	}
	p.table([]string{"Provider", "Vendor", "Version read", "Versions run", "Sets ipMode itself"}, served)
	p.paragraph("## Left alone")
	p.paragraph("lbshim recognises these, and neither checks their annotations nor sets ipMode unasked. On another provider, their keys get\na warning.")
	p.table([]string{"Provider", "Why", "Recognised by", "Key prefixes", "Read from"}, leftAlone)
	for _, d := range all {
		if d.LeftAlone != "" && len(d.Notes) > 0 {
			p.paragraph("%s: %s", d.Title, strings.Join(d.Notes, " "))
		}
	}
	for _, d := range all {
		if d.LeftAlone == "" {
			p.provider(d)
		}
	}
	return strings.TrimSuffix(p.String(), "\n")
}

func (p *page) provider(d Description) {
	p.paragraph("## %s", d.Name)
	p.paragraph("%s, read from %s %s. Recognised by %s.", d.Title, d.Source, d.VersionRead, recognisedBy(d))
	var intents [][]string
	for _, intent := range d.Intents {
		intents = append(intents, []string{codeSpans("lbshim.io/" + string(intent.Intent)), intent.Support})
	}
	p.table([]string{"Intent", "Support"}, intents)
	for _, note := range d.Notes {
		p.paragraph("%s", note)
	}
	keys := slices.Clone(d.Keys)
	for _, prefix := range append(slices.Clone(d.KeyPrefixes), "") {
		var rows [][]string
		keys = slices.DeleteFunc(keys, func(k KeyDescription) bool {
			rest, ok := strings.CutPrefix(k.Name, prefix)
			if ok {
				rows = append(rows, []string{codeSpans(rest), escapeMarkup(k.Values), k.OnBadValue, escapeMarkup(strings.Join(k.Remarks(), "; "))})
			}
			return ok
		})
		heading := "Key"
		if prefix != "" {
			heading = codeSpans(prefix) + " +"
		}
		if len(rows) > 0 {
			p.table([]string{heading, "Values", "Anything else", "Remarks"}, rows)
		}
	}
}

var escapeMarkup = strings.NewReplacer("<", `\<`, "*", `\*`).Replace

func recognisedBy(d Description) string {
	var signs []string
	if len(d.ProviderIDPrefixes) > 0 {
		signs = append(signs, "providerID "+codeSpans(d.ProviderIDPrefixes...))
	}
	if len(d.Classes) > 0 {
		signs = append(signs, "class "+codeSpans(d.Classes...))
	}
	if d.Marked {
		signs = append(signs, "its mark on a Service")
	}
	return strings.Join(signs, "; ")
}

func codeSpans(items ...string) string { return "`" + strings.Join(items, "`, `") + "`" }
