package finding

import (
	"encoding/json"
	"reflect"
	"strings"
)

// TypeWords names a JSON type, as the decoder spells it, the way the author of a YAML file knows it.
func TypeWords(jsonType string) string {
	return map[string]string{
		"object": "a mapping", "array": "a list", "bool": "a boolean", "number": "a number", "string": "text",
	}[jsonType]
}

// Mismatch says what a field must be, in the file's terms rather than Go's. It follows the field's name.
func Mismatch(mismatch *json.UnmarshalTypeError) string {
	// The decoder follows "number" with one that does not fit.
	found, number, _ := strings.Cut(mismatch.Value, " ")
	described := TypeWords(found)
	if number != "" {
		described = Plain(number)
	}
	return "must be " + wantedWords(mismatch.Type) + ", not " + described + quoteHint(mismatch.Type, found)
}

func wantedWords(wanted reflect.Type) string {
	switch wanted.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping"
	default:
		return "a whole number in range"
	}
}

func quoteHint(wanted reflect.Type, found string) string {
	switch {
	case wanted.Kind() == reflect.String && (found == "number" || found == "bool"):
		return ": quote it"
	case found == "string" && (wanted.Kind() == reflect.Int32 || wanted.Kind() == reflect.Bool):
		return ": write it without quotes"
	default:
		return ""
	}
}
