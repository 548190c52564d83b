// Package gce is the mover's way to Compute Engine.
package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/move"
)

// timeout is longer than the two minutes for which the API holds a call that waits for an operation.
const timeout = 3 * time.Minute

// Cloud is a move.Cloud. It tries each call once: the mover looks again before it does.
type Cloud struct{ api *compute.Service }

// New takes a scheme and host that replace the API's own, or "".
func New(ctx context.Context, tokens oauth2.TokenSource, endpoint string) (*Cloud, error) {
	client := &http.Client{
		Transport: authorized{tokens}, Timeout: timeout,
		// The transport would give the token to whatever host a redirect names.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	options := []option.ClientOption{option.WithHTTPClient(client)}
	if endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(endpoint, "/")+"/compute/v1/"))
	}
	api, err := compute.NewService(ctx, options...)
	if err != nil {
		return nil, err
	}
	api.UserAgent = "fleetaudit-move"
	return &Cloud{api}, nil
}

// authorized sends the token, and the quota project that a user's credentials name.
type authorized struct{ tokens oauth2.TokenSource }

func (a authorized) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := a.tokens.Token()
	if err != nil {
		return nil, fmt.Errorf("no credentials: %w", err)
	}
	request = request.Clone(request.Context())
	token.SetAuthHeader(request)
	if project, _ := token.Extra("quota_project_id").(string); project != "" {
		request.Header.Set("X-Goog-User-Project", project)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func notFound(err error) bool {
	refusal, ok := errors.AsType[*googleapi.Error](err)
	return ok && refusal.Code == http.StatusNotFound
}

func orNil[T any](found *T, err error) (*T, error) {
	if notFound(err) {
		return nil, nil
	}
	return found, err
}

// Disk implements move.Cloud.
func (c *Cloud) Disk(ctx context.Context, ref inventory.Ref) (*compute.Disk, error) {
	if ref.Regional {
		return orNil(c.api.RegionDisks.Get(ref.Project, ref.Location, ref.Name).Context(ctx).Do())
	}
	return orNil(c.api.Disks.Get(ref.Project, ref.Location, ref.Name).Context(ctx).Do())
}

// Snapshot implements move.Cloud.
func (c *Cloud) Snapshot(ctx context.Context, project, name string) (*compute.Snapshot, error) {
	return orNil(c.api.Snapshots.Get(project, name).Context(ctx).Do())
}

func labelled(label, value string) string { return fmt.Sprintf("labels.%s=%q", label, value) }

// Disks implements move.Cloud.
func (c *Cloud) Disks(ctx context.Context, where inventory.Ref, label, value string) (disks []*compute.Disk, err error) {
	add := func(page *compute.DiskList) error {
		disks = append(disks, page.Items...)
		return nil
	}
	if where.Regional {
		err = c.api.RegionDisks.List(where.Project, where.Location).Filter(labelled(label, value)).Pages(ctx, add)
	} else {
		err = c.api.Disks.List(where.Project, where.Location).Filter(labelled(label, value)).Pages(ctx, add)
	}
	return disks, err
}

// Snapshots implements move.Cloud.
func (c *Cloud) Snapshots(ctx context.Context, project, label, value string) (snapshots []*compute.Snapshot, err error) {
	err = c.api.Snapshots.List(project).Filter(labelled(label, value)).Pages(ctx, func(page *compute.SnapshotList) error {
		snapshots = append(snapshots, page.Items...)
		return nil
	})
	return snapshots, err
}

// Do implements move.Cloud.
func (c *Cloud) Do(ctx context.Context, o move.Operation) error {
	operation, err := c.begin(ctx, o)
	for err == nil && operation.Status != "DONE" {
		operation, err = c.wait(ctx, o.Ref, operation.Name)
	}
	if err == nil && operation.Error != nil {
		failed := &googleapi.Error{Code: cmp.Or(int(operation.HttpErrorStatusCode), http.StatusBadRequest)}
		for _, item := range operation.Error.Errors {
			failed.Message = cmp.Or(failed.Message, item.Message)
			failed.Errors = append(failed.Errors, googleapi.ErrorItem{Reason: item.Code, Message: item.Message})
		}
		err = failed
	}
	if o.Method == move.Delete && notFound(err) {
		return nil
	}
	return err
}

func (c *Cloud) begin(ctx context.Context, o move.Operation) (*compute.Operation, error) {
	project, location, name := o.Ref.Project, o.Ref.Location, o.Ref.Name
	switch {
	case o.Snapshot != nil && o.Method == move.Create:
		return c.api.Snapshots.Insert(project, o.Snapshot).Context(ctx).Do()
	case o.Snapshot != nil:
		return c.api.Snapshots.Delete(project, name).Context(ctx).Do()
	case o.Method == move.Create && o.Ref.Regional:
		return c.api.RegionDisks.Insert(project, location, o.Disk).Context(ctx).Do()
	case o.Method == move.Create:
		return c.api.Disks.Insert(project, location, o.Disk).Context(ctx).Do()
	case o.Method == move.Delete && o.Ref.Regional:
		return c.api.RegionDisks.Delete(project, location, name).Context(ctx).Do()
	case o.Method == move.Delete:
		return c.api.Disks.Delete(project, location, name).Context(ctx).Do()
	case o.Ref.Regional:
		labels := &compute.RegionSetLabelsRequest{Labels: o.Disk.Labels, LabelFingerprint: o.Disk.LabelFingerprint, ForceSendFields: []string{"Labels"}}
		return c.api.RegionDisks.SetLabels(project, location, name, labels).Context(ctx).Do()
	}
	labels := &compute.ZoneSetLabelsRequest{Labels: o.Disk.Labels, LabelFingerprint: o.Disk.LabelFingerprint, ForceSendFields: []string{"Labels"}}
	return c.api.Disks.SetLabels(project, location, name, labels).Context(ctx).Do()
}

// wait returns when the operation has ended, or the API is tired of waiting.
func (c *Cloud) wait(ctx context.Context, ref inventory.Ref, name string) (*compute.Operation, error) {
	switch {
	case ref.Location == "":
		return c.api.GlobalOperations.Wait(ref.Project, name).Context(ctx).Do()
	case ref.Regional:
		return c.api.RegionOperations.Wait(ref.Project, ref.Location, name).Context(ctx).Do()
	}
	return c.api.ZoneOperations.Wait(ref.Project, ref.Location, name).Context(ctx).Do()
}
