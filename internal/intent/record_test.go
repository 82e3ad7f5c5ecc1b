package intent

import (
	"reflect"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/provider"
)

// Stored Services hold this text, so every later release must read it.
const version1 = `{"intents":{"ip-pool":{"default":"private","value":"private","wrote":{"spec.loadBalancerIP":"192.0.2.1"}},` +
	`"proxy-protocol":{"wrote":{"a":"false","b":""}}},"version":1}`

var unreadable = map[string]string{
	`{`:                           "not a record",
	`null`:                        "no valid version",
	`[]`:                          "not a record",
	`{"intents":{}}`:              "no valid version",
	`{"version":"1"}`:             "not a record",
	`{"version":2,"intents":[1]}`: "a newer release",
	`{"version":1,"intents":{"l4-mode":{"default":"maybe"}}}`:      `"maybe" is not one of its values`,
	`{"version":1,"intents":{"l4-mode":{"wrote":{"a":true}}}}`:     "not a record",
	`{"version":1,"intents":{"proxy-protocol":{"value":"false"}}}`: "not one of its values",
}

func TestRecordFormat(t *testing.T) {
	record := Record{
		provider.IntentProxyProtocol: {Wrote: map[string]string{"b": "", "a": "false"}},
		provider.IntentIPPool:        {Default: "private", Value: "private", Wrote: map[string]string{"spec.loadBalancerIP": "192.0.2.1"}},
		provider.IntentL4:            {Value: True},
	}
	if got := record.String(); got != version1 {
		t.Errorf("got  %s\nwant %s", got, version1)
	}
	parsed, err := ParseRecord(version1)
	if err != nil || !parsed.Wrote("a", "false") || parsed.Wrote("a", "true") || parsed.Wrote("c", "") {
		t.Errorf("read back %v, %v", parsed, err)
	}
}

func TestParseRecordDropsWhatALaterReleaseAdds(t *testing.T) {
	got, err := ParseRecord(`{"version":1,"more":1,"intents":{"tls":{"wrote":{"a":"b"}},"l4-mode":{"default":"true","more":1}}}`)
	if want := `{"intents":{"l4-mode":{"default":"true"}},"version":1}`; err != nil || got.String() != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestParseRecordNamesTheCause(t *testing.T) {
	check := func(text, want string) {
		if _, err := ParseRecord(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
	for text, want := range unreadable {
		check(text, want)
	}
	check(strings.Repeat(" ", maxRecordBytes+1), "limit of 256 KiB")
}

func FuzzParseRecord(f *testing.F) {
	f.Add(version1)
	f.Add(`{"version":1,"intents":{"l4-mode":null,"ip-pool":{"wrote":{"\ud800":"<\u0000"}}}}`)
	for text := range unreadable {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		record, err := ParseRecord(text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\r\x1b") {
				t.Errorf("the error holds control characters: %q", err)
			}
			return
		}
		canonical := record.String()
		if again, err := ParseRecord(canonical); len(canonical) <= maxRecordBytes && (err != nil || again.String() != canonical) {
			t.Errorf("%s reads back as %s, %v", canonical, again, err)
		}
	})
}

// The chart's registration looks for the creator in this very form, and earlier releases read only version 1.
func TestLaterFieldsStayWithinVersionOne(t *testing.T) {
	record := Record{provider.IntentL4: {Value: True, Wrote: map[string]string{"a": "1"}, Replaced: map[string]string{"b": "2"}}}
	const want = `{"creator":"operator","intents":{"l4-mode":{"value":"true","wrote":{"a":"1"},"replaced":{"b":"2"}}},"version":1}`
	text := record.CreatedBy("operator")
	if parsed, err := ParseRecord(text); text != want || Creator(text) != "operator" || err != nil || !reflect.DeepEqual(parsed, record) {
		t.Errorf("got %s, which reads as %v, %v", text, parsed, err)
	}
}
