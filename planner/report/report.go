// Package report draws a plan: as an interactive page, as a picture for a
// README, or as a graph for Graphviz.
package report

import (
	"errors"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/verify"
)

// HTML returns one page that works offline. Base may be nil.
func HTML(p, base *plan.Plan) ([]byte, error) { return nil, unfinished(p) }

// SVG returns a picture without script. Base may be nil.
func SVG(p, base *plan.Plan) ([]byte, error) { return nil, unfinished(p) }

// DOT returns the operator graph for Graphviz.
func DOT(p *plan.Plan) ([]byte, error) { return nil, unfinished(p) }

func unfinished(p *plan.Plan) error {
	if err := verify.Plan(p); err != nil {
		return err
	}
	return errors.ErrUnsupported
}
