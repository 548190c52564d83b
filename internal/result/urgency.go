package result

// Urgency sorts findings by how soon someone has to act.
type Urgency int

// The urgencies, the most urgent first.
const (
	BrokenNow Urgency = iota
	WillBreak
	ToReview
	ForInformation
)

// Urgency says how soon someone has to act on the finding.
func (f *Finding) Urgency() Urgency {
	switch {
	case f.Severity == Info:
		return ForInformation
	case f.BrokenNow:
		return BrokenNow
	case f.Severity.AtLeast(High):
		return WillBreak
	}
	return ToReview
}

// Resource is what people count and fix: a workload, or a subject that belongs to none.
type Resource struct {
	Place
	Namespace, Zone string
	// Name is Kind/name.
	Name string
}

// Resource returns the finding's workload, or its subject when it has none.
func (f *Finding) Resource() Resource {
	if f.Workload != "" {
		return Resource{Place: f.Place, Namespace: f.Namespace, Name: f.Workload}
	}
	return Resource{Place: f.Place, Namespace: f.Namespace, Zone: f.Zone, Name: f.Kind + "/" + f.Name}
}

// Open counts resources, each once, by their most urgent finding. These are the verdict's numbers.
type Open struct {
	BrokenNow int `json:"broken_now"`
	WillBreak int `json:"will_break"`
	ToReview  int `json:"to_review"`
}

// CountOpen counts the resources that the findings are about.
func CountOpen(findings []Finding) *Open {
	worst := map[Resource]Urgency{}
	for i := range findings {
		resource, urgency := findings[i].Resource(), findings[i].Urgency()
		if known, ok := worst[resource]; !ok || urgency < known {
			worst[resource] = urgency
		}
	}
	var counts [ForInformation + 1]int
	for _, urgency := range worst {
		counts[urgency]++
	}
	return &Open{BrokenNow: counts[BrokenNow], WillBreak: counts[WillBreak], ToReview: counts[ToReview]}
}
