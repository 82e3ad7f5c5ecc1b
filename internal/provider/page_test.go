package provider

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var updatePage = flag.Bool("update-page", false, "rewrite the pages in docs/reference/providers")

const (
	pagesPath = "../../docs/reference/providers"
	indexPage = "README.md"
	// Each recording is named PROVIDER-VERSION.jsonl.
	recordingsPath = "../../test/recordings/testdata"
	pageCommand    = "go test ./internal/provider -run TestProvidersPage -update-page"
)

const generatedNote = "<!-- Generated from the tables in internal/provider. To regenerate: " + pageCommand + " -->"

// indexIntro has ~ for a backtick.
const indexIntro = `What lbshim knows about each cloud controller. ~lbshim providers [NAME]~ prints the same. The facts
come from each controller's source, at the version read. The versions run were also
[compared with the real controller](../../conformance.md), on a fake of the cloud's API. None was tried against the
cloud itself. For a cloud that is not here, declare a [custom provider](../custom-providers.md).

lbshim assumes the newest controller. Set ~providerVersion~ if yours is older: a key marked "from" a later version then
counts as unset. A key that is newer than these lists gets a warning, never a denial.`

func TestProvidersPagesAreCurrent(t *testing.T) {
	set, err := NewSet(Settings{})
	if err != nil {
		t.Fatal(err)
	}
	want := renderPages(set.Describe(), versionsRun(t))
	if *updatePage {
		if err := replacePages(want); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range want {
		if got, err := os.ReadFile(filepath.Join(pagesPath, name)); err != nil || string(got) != text {
			t.Errorf("%s is stale or missing (read error: %v); regenerate it with: %s", name, err, pageCommand)
		}
	}
	files, err := os.ReadDir(pagesPath)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if _, ok := want[file.Name()]; !ok {
			t.Errorf("%s is no provider's page; remove it with: %s", file.Name(), pageCommand)
		}
	}
}

func replacePages(pages map[string]string) error {
	err := errors.Join(os.RemoveAll(pagesPath), os.MkdirAll(pagesPath, 0o755))
	for name, text := range pages {
		err = errors.Join(err, os.WriteFile(filepath.Join(pagesPath, name), []byte(text), 0o644))
	}
	return err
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

func newPage(title string) *page {
	var p page
	p.paragraph("# %s", title)
	p.paragraph(generatedNote)
	return &p
}

func (p *page) text() string { return strings.TrimSuffix(p.String(), "\n") }

// renderPages returns each page's text by its file name.
func renderPages(all []Description, run map[Name][]string) map[string]string {
	pages := map[string]string{indexPage: renderIndex(all, run)}
	for _, d := range all {
		pages[pageName(d)] = renderProvider(d)
	}
	return pages
}

func pageName(d Description) string { return string(d.Name) + ".md" }

func renderIndex(all []Description, run map[Name][]string) string {
	var served, leftAlone [][]string
	for _, d := range all {
		link := fmt.Sprintf("[`%s`](%s)", d.Name, pageName(d))
		if d.LeftAlone == "" {
			versions := cmp.Or(strings.Join(run[d.Name], ", "), "only read")
			served = append(served, []string{link, d.Title, d.VersionRead, versions, d.NativeIPMode()})
		} else {
			leftAlone = append(leftAlone, []string{link, d.Title})
		}
	}
	p := newPage("Providers")
	p.paragraph("%s", strings.ReplaceAll(indexIntro, "~", "`"))
	p.table([]string{"Provider", "Vendor", "Version read", "Versions run", "Sets ipMode itself"}, served)
	p.paragraph("## Left alone")
	p.paragraph("lbshim recognises these, and neither checks their annotations nor sets ipMode unasked.")
	p.table([]string{"Provider", "Vendor"}, leftAlone)
	return p.text()
}

func renderProvider(d Description) string {
	p := newPage(d.Title)
	p.paragraph("The [provider](%s) `%s`, read from %s %s. Recognised by %s.",
		indexPage, d.Name, d.Source, d.VersionRead, recognisedBy(d))
	if d.LeftAlone == "" {
		p.intents(d)
	} else {
		p.paragraph("lbshim [leaves it alone](%s#left-alone), because %s.", indexPage, d.LeftAlone)
		p.paragraph("On another provider, keys that start with %s get a warning.", codeSpans(d.KeyPrefixes...))
	}
	for _, note := range d.Notes {
		p.paragraph("%s", note)
	}
	p.keys(d)
	return p.text()
}

func (p *page) intents(d Description) {
	var intents [][]string
	for _, intent := range d.Intents {
		intents = append(intents, []string{codeSpans("lbshim.io/" + string(intent.Intent)), intent.Support})
	}
	p.table([]string{"Intent", "Support"}, intents)
}

func (p *page) keys(d Description) {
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
