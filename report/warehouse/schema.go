package warehouse

import (
	"reflect"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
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

var columnTypes = map[reflect.Type]bigquery.FieldType{
	reflect.TypeFor[timestamp](): bigquery.TimestampFieldType,
	reflect.TypeFor[date]():      bigquery.DateFieldType,
	reflect.TypeFor[string]():    bigquery.StringFieldType,
	reflect.TypeFor[bool]():      bigquery.BooleanFieldType,
	reflect.TypeFor[int]():       bigquery.IntegerFieldType,
	reflect.TypeFor[int64]():     bigquery.IntegerFieldType,
}

// schemaOf takes a row's columns from its json tags and their descriptions from its doc tags.
func schemaOf(row reflect.Type) bigquery.Schema {
	var schema bigquery.Schema
	for field := range row.Fields() {
		if field.Anonymous {
			schema = append(schema, schemaOf(field.Type)...)
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		column := &bigquery.FieldSchema{Name: name, Description: field.Tag.Get("doc"), Required: row == reflect.TypeFor[stamp]()}
		value := field.Type
		if column.Repeated = value.Kind() == reflect.Slice; column.Repeated || value.Kind() == reflect.Pointer {
			value = value.Elem()
		}
		column.Type = columnTypes[value]
		if value.Kind() == reflect.Struct {
			column.Type, column.Schema = bigquery.RecordFieldType, schemaOf(value)
		}
		schema = append(schema, column)
	}
	return schema
}
