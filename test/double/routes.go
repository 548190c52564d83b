package double

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// route is one method of a Google API.
type route struct {
	api    string
	method string
	// path's first group, if it has one, names the project, folder or organization.
	path       *regexp.Regexp
	source     inventory.Source
	permission string
	// query holds the method's own parameters. With pageToken among them it is paged.
	query  []string
	answer func(c *call, args []string) reply
}

var (
	routes        = slices.Concat(containerRoutes, computeRoutes, resourceRoutes, iamRoutes, planningRoutes)
	standardQuery = []string{"alt", "prettyPrint", "fields", "quotaUser"}
)

// pattern compiles a path in which {} stands for one segment.
func pattern(path string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(path, "{}", "([^/]+)") + "$")
}

func (g *Google) serveAPI(w http.ResponseWriter, r *http.Request) {
	c := g.newCall(r)
	g.fleetLock.RLock()
	if args := gatewayPath.FindStringSubmatch(c.Path); args != nil {
		c.routeGateway(args[1:])
	} else {
		c.routeAPI()
	}
	g.fleetLock.RUnlock()
	g.serve(w, r, c)
}

func (c *call) routeAPI() {
	for _, route := range routes {
		match := route.path.FindStringSubmatch(c.Path)
		if match == nil || route.method != c.Method {
			continue
		}
		args := match[1:]
		c.API, c.Source, c.Permission, c.Project = route.api, route.source, route.permission, c.owner(args)
		if c.Paged = slices.Contains(route.query, "pageToken"); c.Paged {
			c.cursor = parseCursor(c.Query.Get("pageToken"))
		}
		c.answer = func() reply {
			for name := range c.Query {
				if !slices.Contains(route.query, name) && !slices.Contains(standardQuery, name) {
					return c.fail(http.StatusBadRequest, fmt.Sprintf("Unknown name %q: Cannot bind query parameter.", name))
				}
			}
			if c.Method != http.MethodGet {
				return route.answer(c, args)
			}
			// A frozen fleet has no clock, so a window that ends a minute later gets the same reply.
			timeless := maps.Clone(c.Query)
			maps.DeleteFunc(timeless, func(name string, _ []string) bool { return strings.HasPrefix(name, "interval.") })
			return c.cached(fmt.Sprint(c.Path, timeless, c.settings.pageSize), func() reply { return route.answer(c, args) })
		}
		return
	}
	c.Refused = c.Method != http.MethodGet
	c.answer = func() reply { return c.fail(http.StatusNotFound, "The double does not serve "+c.Method+" "+c.Path) }
}

// owner returns the project id, folder or organization that the call is about.
func (c *call) owner(args []string) string {
	if len(args) == 0 {
		return c.Query.Get("parent")
	}
	name := args[0]
	if name == "-" && len(args) > 1 {
		_, domain, _ := strings.Cut(args[1], "@")
		name = strings.TrimSuffix(domain, ".iam.gserviceaccount.com")
	}
	if project := c.google.project(name); project != nil {
		return project.ID
	}
	return name
}

// project finds a project by id or number.
func (g *Google) project(name string) *fleet.Project {
	return find(g.fleet.Projects, func(p *fleet.Project) bool { return p.ID == name || p.Number() == name })
}

// inProject answers for a project that exists and is not being deleted.
func inProject(answer func(c *call, p *fleet.Project, args []string) reply) func(*call, []string) reply {
	return func(c *call, args []string) reply {
		switch project := c.google.project(c.Project); {
		case project == nil && c.API == Compute:
			return c.notFound("projects/" + c.Project)
		case project == nil:
			return c.denied()
		case project.API.State != "ACTIVE":
			message := fmt.Sprintf("Project #%s has been deleted.", project.Number())
			return c.googleFailure(http.StatusForbidden, message, "", c.serviceInfo("CONSUMER_INVALID"))
		default:
			return answer(c, project, args[1:])
		}
	}
}

func (c *call) notFound(resource string) reply {
	return c.fail(http.StatusNotFound, fmt.Sprintf("The resource '%s' was not found", resource))
}

// ok answers with an API object, cut down to the fields that the call asks for.
func (c *call) ok(value any) reply { return c.okAs(reflect.TypeOf(value), value) }

// okAs is ok for a value that stands in for an API type.
func (c *call) okAs(apiType reflect.Type, value any) reply {
	fields, err := parseMask(c.Query.Get("fields"))
	if err == nil {
		err = fields.check(apiType)
	}
	if err != nil {
		return c.fail(http.StatusBadRequest, "Invalid field selection "+err.Error())
	}
	return jsonReply(http.StatusOK, fields.apply(reflect.ValueOf(value)).Interface())
}

// decode reads the call's body, which may be empty, and refuses fields that the API does not have.
func (c *call) decode(into any) error {
	if len(c.body) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(c.body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func (c *call) invalidBody(err error) reply {
	return c.fail(http.StatusBadRequest, "Invalid JSON payload received. "+err.Error())
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
