package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var serviceGlob = regexp.MustCompile(`^[a-z0-9*?-]+/[a-z0-9*?-]+$`)

// Exception lifts the limits of some rules from some Services, for a time.
type Exception struct {
	// Services match namespace/name.
	Services Globs    `json:"services"`
	Rules    []string `json:"rules"`
	// Until is a date, which counts to its end in UTC, or an RFC 3339 time.
	Until  string `json:"until"`
	Reason string `json:"reason"`

	end time.Time
}

// End is the first moment at which the exception no longer holds.
func (e *Exception) End() time.Time { return e.end }

// Holds reports whether the exception has yet to end. None holds at the zero time.
func (e *Exception) Holds(now time.Time) bool { return !now.IsZero() && now.Before(e.end) }

// Covers reports whether the exception names a Service.
func (e *Exception) Covers(namespace, name string) bool {
	return e.Services.Match(namespace + "/" + name)
}

// EndsWithin reports whether the exception holds now, and no longer after a time.
func (e *Exception) EndsWithin(now time.Time, within time.Duration) bool {
	return e.Holds(now) && !e.Holds(now.Add(within))
}

// compile takes an exception that has ended, so that a config does not go bad with time.
func (e *Exception) compile(path *field.Path, ruleNames []string) field.ErrorList {
	errs := e.Services.validate(path.Child("services"), serviceGlob, "a namespace/name")
	if len(e.Services) == 0 {
		errs = append(errs, field.Required(path.Child("services"), "name the Services as namespace/name"))
	}
	if len(e.Rules) == 0 {
		errs = append(errs, field.Required(path.Child("rules"), "name the rules to lift"))
	}
	for i, name := range e.Rules {
		if !slices.Contains(ruleNames, name) {
			errs = append(errs, field.Invalid(path.Child("rules").Index(i), name,
				"no rule has this name"+suggest(name, ruleNames, "use a name from policy.rules")))
		}
	}
	errs = append(errs, oneLine(path.Child("reason"), &e.Reason)...)
	if e.Reason == "" {
		errs = append(errs, field.Required(path.Child("reason"), "say why the Services are excused"))
	}
	const forms = "give a date such as 2027-03-01, or a time such as 2027-03-01T12:00:00Z"
	if day, err := time.Parse(time.DateOnly, e.Until); err == nil {
		e.end = day.AddDate(0, 0, 1)
	} else if strings.TrimSpace(e.Until) == "" {
		errs = append(errs, field.Required(path.Child("until"), forms))
	} else if e.end, err = time.Parse(time.RFC3339, e.Until); err != nil {
		errs = append(errs, field.Invalid(path.Child("until"), e.Until, forms))
	}
	return errs
}
