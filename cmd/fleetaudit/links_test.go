package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

func TestLinksResolve(t *testing.T) {
	pages, err := filepath.Glob(root + "/docs/*.md")
	check(t, err)
	shipped := shippedFiles(t)
	for _, name := range append(pages, root+"/README.md", root+"/CHANGELOG.md", root+"/CONTRIBUTING.md") {
		for _, link := range readPage(t, name).links {
			address, err := url.Parse(link)
			check(t, err)
			if address.IsAbs() {
				continue
			}
			target := name
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(name), address.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: there is no such file", name, link)
			} else if !slices.ContainsFunc(shipped, func(path string) bool { return strings.HasPrefix(filepath.Clean(target), path) }) {
				t.Errorf("%s links to %s, which the Makefile's SHIPPED lacks", name, link)
			} else if address.Fragment != "" && !slices.Contains(readPage(t, target).anchors, address.Fragment) {
				t.Errorf("%s links to %s: there is no such heading", name, link)
			}
		}
	}
}

// shippedFiles returns the files and folders that make dist puts beside the binary.
func shippedFiles(t *testing.T) (paths []string) {
	t.Helper()
	makefile, err := os.ReadFile(root + "/Makefile")
	check(t, err)
	for _, pattern := range strings.Fields(string(regexp.MustCompile(`(?m)^SHIPPED = (.*)$`).FindSubmatch(makefile)[1])) {
		matches, err := filepath.Glob(filepath.Join(root, pattern))
		check(t, err)
		paths = append(paths, matches...)
	}
	return paths
}

type page struct{ links, anchors []string }

// notInAnchor matches what GitHub drops from a heading to make its anchor.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readPage(t *testing.T, name string) (p page) {
	t.Helper()
	source, err := os.ReadFile(name)
	check(t, err)
	tree := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	check(t, ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			plain := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(wordsOf(node, source)), ""), " ", "-")
			anchor := plain
			for n := 1; slices.Contains(p.anchors, anchor); n++ {
				anchor = fmt.Sprint(plain, "-", n)
			}
			p.anchors = append(p.anchors, anchor)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func wordsOf(node ast.Node, source []byte) (words string) {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words += wordsOf(child, source)
	}
	return words
}
