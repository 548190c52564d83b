package bqdouble

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	bq "google.golang.org/api/bigquery/v2"
)

type fields = []*bq.TableFieldSchema

var (
	columnName    = regexp.MustCompile(`^[A-Za-z_]\w{0,299}$`)
	timestampText = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)$`)
	// columnTypes holds the types that the fake server knows.
	columnTypes = []string{"STRING", "INTEGER", "FLOAT", "BOOLEAN", "TIMESTAMP", "DATE", "RECORD"}
)

func fieldsOf(t *bq.Table) fields {
	if t.Schema == nil {
		return nil
	}
	return t.Schema.Fields
}

func modeOf(f *bq.TableFieldSchema) string { return cmp.Or(f.Mode, "NULLABLE") }

// column ignores letter case, as BigQuery does.
func column(schema fields, name string) *bq.TableFieldSchema {
	for _, f := range schema {
		if strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

func checkSchema(schema fields) *refusal {
	for _, f := range schema {
		switch {
		case !columnName.MatchString(f.Name):
			return invalid("Invalid field name %q.", f.Name)
		case column(schema, f.Name) != f:
			return invalid("Field %s already exists in schema.", f.Name)
		case !slices.Contains(columnTypes, f.Type) || !slices.Contains([]string{"NULLABLE", "REQUIRED", "REPEATED"}, modeOf(f)):
			return invalid("Field %s has an invalid type or mode.", f.Name)
		case (f.Type == "RECORD") != (len(f.Fields) > 0):
			return invalid("Field %s must have subfields if it is a RECORD, and only then.", f.Name)
		case utf8.RuneCountInString(f.Description) > 1024:
			return invalid("The description of field %s is too long.", f.Name)
		}
		if refused := checkSchema(f.Fields); refused != nil {
			return refused
		}
	}
	return nil
}

// checkLayout checks partitioning and clustering.
func checkLayout(t *bq.Table) *refusal {
	usable := func(name string, types ...string) bool {
		f := column(fieldsOf(t), name)
		return f != nil && f.Mode != "REPEATED" && slices.Contains(types, f.Type)
	}
	if p := t.TimePartitioning; p != nil {
		if !slices.Contains([]string{"HOUR", "DAY", "MONTH", "YEAR"}, p.Type) || p.Field != "" && !usable(p.Field, "TIMESTAMP", "DATE") {
			return invalid("Cannot partition by %s of field %q.", p.Type, p.Field)
		}
	}
	if t.Clustering != nil {
		for i, name := range t.Clustering.Fields {
			if i >= 4 || !usable(name, "STRING", "INTEGER", "BOOLEAN", "TIMESTAMP", "DATE") {
				return invalid("Cannot cluster by field %q.", name)
			}
		}
	}
	return nil
}

// checkUpdate allows only new fields that are not required, and required ones becoming nullable.
func checkUpdate(old, next fields) *refusal {
	for _, was := range old {
		now := column(next, was.Name)
		switch {
		case now == nil:
			return invalid("Field %s is missing in new schema.", was.Name)
		case now.Type != was.Type:
			return invalid("Field %s has changed type from %s to %s.", was.Name, was.Type, now.Type)
		case modeOf(now) != modeOf(was) && (modeOf(was) != "REQUIRED" || modeOf(now) != "NULLABLE"):
			return invalid("Field %s has changed mode from %s to %s.", was.Name, modeOf(was), modeOf(now))
		}
		if refused := checkUpdate(was.Fields, now.Fields); refused != nil {
			return refused
		}
	}
	for _, now := range next {
		if now.Mode == "REQUIRED" && column(old, now.Name) == nil {
			return invalid("Cannot add required field %s to an existing schema.", now.Name)
		}
	}
	return nil
}

func checkRow(schema fields, line []byte) error {
	if !utf8.Valid(line) || !json.Valid(line) {
		return errors.New("not one JSON value in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	var row any
	if err := decoder.Decode(&row); err != nil {
		return err
	}
	return checkRecord(schema, row)
}

func checkRecord(schema fields, value any) error {
	record, ok := value.(map[string]any)
	if !ok {
		return errors.New("not a record")
	}
	given := map[*bq.TableFieldSchema]bool{}
	for name, value := range record {
		f := column(schema, name)
		if f == nil {
			return fmt.Errorf("no such field: %s", name)
		}
		given[f] = value != nil
		values, isList := value.([]any)
		if isList != (f.Mode == "REPEATED") {
			return fmt.Errorf("field %s: a list is for a repeated field, which takes nothing else", name)
		}
		if !isList && value != nil {
			values = []any{value}
		}
		for _, v := range values {
			if err := checkValue(f, v); err != nil {
				return fmt.Errorf("field %s: %w", name, err)
			}
		}
	}
	for _, f := range schema {
		if f.Mode == "REQUIRED" && !given[f] {
			return fmt.Errorf("missing required field: %s", f.Name)
		}
	}
	return nil
}

// checkValue takes only each type's plain form. BigQuery converts some others too.
func checkValue(f *bq.TableFieldSchema, value any) error {
	text, isText := value.(string)
	number, isNumber := value.(json.Number)
	var ok bool
	switch f.Type {
	case "RECORD":
		return checkRecord(f.Fields, value)
	case "STRING":
		ok = isText
	case "BOOLEAN":
		_, ok = value.(bool)
	case "FLOAT":
		ok = isNumber
	case "INTEGER":
		_, err := number.Int64()
		ok = err == nil
	case "DATE":
		day, err := time.Parse(time.DateOnly, text)
		ok = err == nil && day.Year() > 0
	case "TIMESTAMP":
		at, err := time.Parse(time.RFC3339, text)
		ok = err == nil && at.Year() > 0 && timestampText.MatchString(text)
	}
	if !ok {
		return fmt.Errorf("cannot convert %v to %s", value, f.Type)
	}
	return nil
}
