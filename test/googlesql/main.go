// Command googlesql analyses views and queries with GoogleSQL's own front end, as BigQuery does before it saves or runs one.
// It is a module of its own, since that front end takes minutes and gigabytes to build.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	sql "github.com/goccy/go-googlesql"
)

// input lists each view after those that it reads. A table has fields, a view has a query, and a plain query has no name.
type input []struct {
	Name, Query string
	Fields      []field
}

type field struct {
	Name, Type, Mode string
	Fields           []field
}

var kinds = map[string]sql.TypeKind{
	"STRING": sql.TypeKindTypeString, "INTEGER": sql.TypeKindTypeInt64, "FLOAT": sql.TypeKindTypeDouble,
	"BOOLEAN": sql.TypeKindTypeBool, "TIMESTAMP": sql.TypeKindTypeTimestamp, "DATE": sql.TypeKindTypeDate,
}

func main() {
	var all input
	check(json.NewDecoder(os.Stdin).Decode(&all))
	check(sql.Init())
	language := must(sql.NewLanguageOptions())
	check(language.EnableMaximumLanguageFeatures())
	check(language.SetProductMode(sql.ProductModeProductExternal))
	check(language.EnableReservableKeyword("QUALIFY", true))
	types, options, catalog := must(sql.NewTypeFactory()), must(sql.NewAnalyzerOptions2()), must(sql.NewSimpleCatalog("", nil))
	check(options.SetLanguage(language))
	check(catalog.AddBuiltinFunctionsAndTypes(&sql.BuiltinFunctionOptions{LanguageOptions: language}))
	for _, each := range all {
		columns := structOf(types, each.Fields)
		if each.Query != "" {
			output, err := sql.AnalyzeStatement(each.Query, options, catalog, types)
			if err != nil {
				log.Fatalf("%v in:\n%s", err, each.Query)
			}
			for _, column := range must(must(output.ResolvedStatement()).(*sql.ResolvedQueryStmt).OutputColumnList()) {
				columns = append(columns, &sql.StructField{Name: must(column.Name()), Type_: must(must(column.Column()).Type())})
			}
		}
		if each.Name != "" {
			// A table refuses two columns of one name, as a view does.
			table := must(sql.NewSimpleTable(each.Name, 0))
			for _, column := range columns {
				check(table.AddColumn2(must(sql.NewSimpleColumn(each.Name, column.Name, column.Type_, false, true)), false))
			}
			check(catalog.AddTable(table))
		}
	}
	fmt.Println(len(all), "analysed")
}

func structOf(types *sql.TypeFactory, fields []field) []*sql.StructField {
	var columns []*sql.StructField
	for _, f := range fields {
		column := &sql.StructField{Name: f.Name}
		if f.Type == "RECORD" {
			column.Type_ = must(types.MakeStructType2(structOf(types, f.Fields)))
		} else {
			column.Type_ = must(types.MakeSimpleType(kinds[f.Type]))
		}
		if f.Mode == "REPEATED" {
			column.Type_ = must(types.MakeArrayType2(column.Type_))
		}
		columns = append(columns, column)
	}
	return columns
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
