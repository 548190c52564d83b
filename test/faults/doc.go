// Package faults runs the whole job while its requests fail, and holds each result against that of a clean run.
package faults
