package warehouse

import (
	"reflect"
	"strings"
	"time"

	bigquery "google.golang.org/api/bigquery/v2"
)

// timestamp and date are texts that BigQuery loads as those types.
type (
	timestamp string
	date      string
)

// timestampOf keeps microseconds, the most that BigQuery takes. The zero time gives "".
func timestampOf(t time.Time) timestamp {
	if t.IsZero() {
		return ""
	}
	return timestamp(t.UTC().Format("2006-01-02T15:04:05.999999Z"))
}

// dateOf gives "" for a text that is not a date, which would fail the whole load.
func dateOf(text string) date {
	if day, err := time.Parse(time.DateOnly, text); err != nil || day.Year() < 1 {
		return ""
	}
	return date(text)
}

// schema is the columns of a table, or of a record.
type schema = []*bigquery.TableFieldSchema

// The modes of a column that is not nullable.
const required, repeated = "REQUIRED", "REPEATED"

var columnTypes = map[reflect.Type]string{
	reflect.TypeFor[timestamp](): "TIMESTAMP",
	reflect.TypeFor[date]():      "DATE",
	reflect.TypeFor[string]():    "STRING",
	reflect.TypeFor[bool]():      "BOOLEAN",
	reflect.TypeFor[int]():       "INTEGER",
	reflect.TypeFor[int64]():     "INTEGER",
}

// schemaOf takes a row's columns from its json tags and their descriptions from its doc tags.
func schemaOf(row reflect.Type) schema {
	var columns schema
	for field := range row.Fields() {
		if field.Anonymous {
			columns = append(columns, schemaOf(field.Type)...)
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		column := &bigquery.TableFieldSchema{Name: name, Description: field.Tag.Get("doc")}
		value := field.Type
		switch {
		case row == reflect.TypeFor[stamp]():
			column.Mode = required
		case value.Kind() == reflect.Slice:
			column.Mode, value = repeated, value.Elem()
		case value.Kind() == reflect.Pointer:
			value = value.Elem()
		}
		column.Type = columnTypes[value]
		if value.Kind() == reflect.Struct {
			column.Type, column.Fields = "RECORD", schemaOf(value)
		}
		columns = append(columns, column)
	}
	return columns
}
