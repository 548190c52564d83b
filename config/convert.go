package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// convert is the decode hook. It reads every value as text, by the type of its key,
// so that a flag, a variable and each file format mean the same.
func convert(_, to reflect.Type, value any) (any, error) {
	if list, ok := value.(verbatim); ok {
		value = []any(list)
	}
	switch to.Kind() {
	case reflect.Struct:
		section, ok := value.(map[string]any)
		if !ok {
			return nil, errors.New("must hold keys and values")
		}
		_, err := flatten(section, keysOf(to))
		return section, err
	case reflect.Slice:
		if to.Elem().Kind() == reflect.Struct {
			return toEntries(value)
		}
		return toList(value)
	}
	if number, ok := value.(float64); ok && to.Kind() == reflect.Float64 {
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	text, err := toText(value)
	switch {
	case err != nil:
		return nil, err
	case to.Kind() == reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, fmt.Errorf("%s is not a number such as 0.08", quote(text))
		}
		return number, nil
	case to == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		if err != nil {
			return nil, fmt.Errorf("%s is not a duration with a unit, such as 90s, 5m or 1h", quote(text))
		}
		return duration, nil
	case to.Kind() == reflect.Int:
		number, err := strconv.Atoi(text)
		if err != nil {
			return nil, fmt.Errorf("%s is not a whole number", quote(text))
		}
		return number, nil
	case to.Kind() == reflect.Bool:
		yes, ok := booleans[strings.ToLower(text)]
		if !ok {
			return nil, fmt.Errorf("%s is neither true nor false", quote(text))
		}
		return yes, nil
	}
	return text, nil
}

var booleans = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

func toText(value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", nil
	case []any, map[string]any, map[any]any:
		return "", errors.New("must be a single value")
	case float64:
		if value != math.Trunc(value) || math.Abs(value) > 1<<53 {
			return "", errors.New("must be a whole number, or text in quotes")
		}
		return strconv.FormatFloat(value, 'f', 0, 64), nil
	case time.Time:
		return value.Format(time.RFC3339), nil
	}
	return strings.TrimSpace(fmt.Sprint(value)), nil
}

// toList takes a list, a single value, or text that holds a JSON list or commas.
func toList(value any) ([]string, error) {
	var list []string
	switch value := value.(type) {
	case []string:
		list = slices.Clone(value)
	case []any:
		for _, item := range value {
			text, err := toText(item)
			if err != nil {
				return nil, errors.New("must be a list of single values")
			}
			list = append(list, text)
		}
	default:
		text, err := toText(value)
		if err != nil {
			return nil, errors.New("must be a list")
		}
		if json.Unmarshal([]byte(text), &list) != nil {
			list = strings.Split(text, ",")
		}
	}
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return slices.DeleteFunc(list, func(item string) bool { return item == "" }), nil
}

// toEntries takes a list of entries, a single entry, or either as JSON or YAML text.
func toEntries(value any) ([]any, error) {
	if text, ok := value.(string); ok {
		parse := parseYAML
		if json.Valid([]byte(text)) { // YAML refuses some of JSON's escapes
			parse = parseJSON
		}
		var err error
		if value, err = parse([]byte(text)); err != nil {
			return nil, err
		}
	}
	entries, ok := value.([]any)
	if !ok {
		entries = []any{value}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry any) bool { return entry == nil }), nil
}

// quote shows a user's value, short and inert in a terminal. It hides secrets before
// it shortens, since half a URL no longer looks like one.
func quote(text string) string {
	const most = 80
	runes := []rune(secretText.ReplaceAllString(text, "$1…"))
	if len(runes) > most {
		runes = append(runes[:most], '…')
	}
	return strconv.Quote(string(runes))
}
