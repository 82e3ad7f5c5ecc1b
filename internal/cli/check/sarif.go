package check

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/api"
)

// The part of SARIF 2.1.0 that a report fills. Its levels have the names of our severities.
type (
	sarifLog struct {
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules,omitempty"`
	}
	sarifRule struct {
		ID string `json:"id"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	// sarifResult is also a notification, which has only a level and a message.
	sarifResult struct {
		RuleID        string          `json:"ruleId,omitempty"`
		Level         string          `json:"level"`
		Message       sarifText       `json:"message"`
		Locations     []sarifLocation `json:"locations,omitempty"`
		BaselineState string          `json:"baselineState,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

// WriteSARIF prints the report for code scanning. What was not checked goes among the notifications.
func (r *Report) WriteSARIF(w io.Writer, version string) error {
	driver, run := sarifDriver{Name: api.Name, Version: version}, sarifRun{Results: []sarifResult{}}
	for _, entry := range r.Entries() {
		if rule := (sarifRule{entry.Code}); !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		var at sarifLocation
		at.Physical.Artifact.URI, at.Physical.Region.StartLine = uriOf(entry.File), entry.Line
		result := sarifResult{
			RuleID: entry.Code, Level: string(entry.Severity), Message: sarifText{entry.Message}, Locations: []sarifLocation{at},
		}
		if entry.Old {
			result.BaselineState = "unchanged"
		} else if r.Compared {
			result.BaselineState = "new"
		}
		run.Results = append(run.Results, result)
	}
	invocation := sarifInvocation{Successful: len(r.Problems) == 0}
	for _, caveat := range r.Caveats() {
		invocation.Notifications = append(invocation.Notifications, sarifResult{Level: "note", Message: sarifText{caveat}})
	}
	if warning := r.NothingChecked(); warning != "" {
		invocation.Notifications = append(invocation.Notifications, sarifResult{Level: "warning", Message: sarifText{warning}})
	}
	run.Tool.Driver, run.Invocations = driver, []sarifInvocation{invocation}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{Version: "2.1.0", Runs: []sarifRun{run}})
}

func uriOf(file string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
