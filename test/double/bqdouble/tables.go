package bqdouble

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
)

type table struct {
	name string // PROJECT.DATASET.TABLE
	// definition is replaced, never changed.
	definition *bq.Table
	rows       []json.RawMessage
	count      int
}

var (
	word        = regexp.MustCompile(`^\w+$`)
	quotedTable = regexp.MustCompile("`([^`]+\\.[^`]+\\.[^`]+)`")
)

func validID(id string) bool { return word.MatchString(id) && len(id) <= 1024 }

func fullName(t *bq.TableReference) string { return t.ProjectId + "." + t.DatasetId + "." + t.TableId }

func (c *call) datasetName() string { return c.PathValue("project") + "." + c.PathValue("dataset") }

func (s *Server) find(name string) *table {
	if i := slices.IndexFunc(s.tables, func(t *table) bool { return t.name == name }); i >= 0 {
		return s.tables[i]
	}
	return nil
}

func (s *Server) nextEtag() string {
	s.revision++
	return "etag" + strconv.Itoa(s.revision)
}

func (s *Server) insertDataset(c *call) (any, *refusal) {
	dataset := new(bq.Dataset)
	if refused := cmp.Or(s.permit("bigquery.datasets.create"), c.decode(dataset)); refused != nil {
		return nil, refused
	}
	reference := dataset.DatasetReference
	if reference == nil || !validID(reference.DatasetId) {
		return nil, invalid("Invalid dataset ID.")
	}
	reference.ProjectId = c.PathValue("project")
	name := reference.ProjectId + "." + reference.DatasetId
	if s.datasets[name] != nil {
		return nil, duplicate("Dataset", name)
	}
	dataset.Location = cmp.Or(dataset.Location, "US")
	s.datasets[name] = dataset
	return dataset, nil
}

func (s *Server) getDataset(c *call) (any, *refusal) {
	dataset := s.datasets[c.datasetName()]
	if dataset == nil {
		return nil, notFound("Dataset", c.datasetName())
	}
	return dataset, s.permit("bigquery.datasets.get")
}

func (s *Server) insertTable(c *call) (any, *refusal) {
	definition := new(bq.Table)
	if refused := cmp.Or(s.permit("bigquery.tables.create"), c.decode(definition)); refused != nil {
		return nil, refused
	}
	reference := definition.TableReference
	switch {
	case s.datasets[c.datasetName()] == nil:
		return nil, notFound("Dataset", c.datasetName())
	case reference == nil || !validID(reference.TableId) || reference.ProjectId+"."+reference.DatasetId != c.datasetName():
		return nil, invalid("Invalid table reference.")
	case s.find(fullName(reference)) != nil:
		return nil, duplicate("Table", fullName(reference))
	}
	definition.Type = "TABLE"
	if definition.View != nil {
		definition.Type = "VIEW"
	}
	if refused := cmp.Or(checkSchema(fieldsOf(definition)), checkLayout(definition), s.checkView(c, definition.View)); refused != nil {
		return nil, refused
	}
	definition.Etag = s.nextEtag()
	s.tables = append(s.tables, &table{name: fullName(reference), definition: definition})
	return definition, nil
}

// checkView checks what can be checked without parsing SQL. Query does the rest.
func (s *Server) checkView(c *call, view *bq.ViewDefinition) *refusal {
	if view == nil {
		return nil
	}
	var sent struct{ View struct{ UseLegacySQL *bool } }
	if err := json.Unmarshal(c.body, &sent); err != nil || sent.View.UseLegacySQL == nil || *sent.View.UseLegacySQL {
		return invalid("The view is taken as legacy SQL unless useLegacySql is false.")
	}
	if view.Query == "" {
		return invalid("A view needs a query.")
	}
	for _, match := range quotedTable.FindAllStringSubmatch(view.Query, -1) {
		if s.find(match[1]) == nil {
			return notFound("Table", match[1])
		}
	}
	return s.permit("bigquery.tables.getData")
}

func (s *Server) tableOf(c *call, suffix string) (*table, *refusal) {
	id, hasSuffix := strings.CutSuffix(c.PathValue("table"), suffix)
	if t := s.find(c.datasetName() + "." + id); t != nil && hasSuffix {
		return t, nil
	}
	return nil, notFound("Table", c.datasetName()+"."+id)
}

func (s *Server) getTable(c *call) (any, *refusal) {
	t, missing := s.tableOf(c, "")
	if refused := cmp.Or(s.permit("bigquery.tables.get"), missing); refused != nil {
		return nil, refused
	}
	return t.definition, nil
}

func (s *Server) patchTable(c *call) (any, *refusal) {
	var patch bq.Table
	t, missing := s.tableOf(c, "")
	if refused := cmp.Or(s.permit("bigquery.tables.update"), missing, c.decode(&patch)); refused != nil {
		return nil, refused
	}
	next := *t.definition
	if etag := c.Header.Get("If-Match"); etag != "" && etag != next.Etag {
		return nil, refuse(http.StatusPreconditionFailed, "failedPrecondition", "Precondition check failed.")
	}
	if patch.TimePartitioning != nil || patch.View != nil && next.View == nil {
		return nil, invalid("Cannot change the partitioning or the type of a table.")
	}
	next.Description = cmp.Or(patch.Description, next.Description)
	next.Schema = cmp.Or(patch.Schema, next.Schema)
	next.View = cmp.Or(patch.View, next.View)
	if refused := cmp.Or(checkSchema(fieldsOf(&next)), checkUpdate(fieldsOf(t.definition), fieldsOf(&next)), s.checkView(c, patch.View)); refused != nil {
		return nil, refused
	}
	next.Etag = s.nextEtag()
	t.definition = &next
	return t.definition, nil
}

func (s *Server) testPermissions(c *call) (any, *refusal) {
	var asked bq.TestIamPermissionsRequest
	_, missing := s.tableOf(c, ":testIamPermissions")
	if refused := cmp.Or(missing, c.decode(&asked)); refused != nil {
		return nil, refused
	}
	held := slices.DeleteFunc(asked.Permissions, func(p string) bool { return s.permit(p) != nil })
	return &bq.TestIamPermissionsResponse{Permissions: held}, nil
}
