package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/wsplan/wsplan/arena/exercise"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/graph/diag"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/pack/packcsv"
)

// The exit statuses.
const (
	fine        = 0
	answerIsNo  = 1
	badInput    = 2
	systemFault = 3
	interrupted = 130
)

// failure gives an error an exit status other than its type's.
type failure struct {
	status int
	error
}

func (f failure) Unwrap() error { return f.error }

// inFile is an error about a whole file.
type inFile struct {
	path string
	error
}

func (e inFile) Error() string { return e.path + ": " + e.error.Error() }
func (e inFile) Unwrap() error { return e.error }

// several is the errors of independent inputs. The worst sets the status.
type several []error

func (s several) Error() string {
	lines := make([]string, len(s))
	for i, err := range s {
		lines[i] = describe(err)
	}
	return strings.Join(lines, "\n")
}

func (s *several) add(err error) {
	if err != nil {
		*s = append(*s, err)
	}
}

func (s several) orNil() error {
	if len(s) == 0 {
		return nil
	}
	return s
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func statusOf(err error) (status int) {
	if list, ok := errors.AsType[several](err); ok {
		for _, each := range list {
			status = max(status, statusOf(each))
		}
		return status
	}
	switch f, stated := errors.AsType[failure](err); {
	case err == nil:
		return fine
	case errors.Is(err, context.Canceled):
		return interrupted
	case is[*planner.BudgetError](err), is[*planner.StaleError](err), is[*verify.UnsafeError](err), is[*exercise.CorruptionError](err):
		return answerIsNo
	case stated:
		return f.status
	}
	return badInput
}

// describe puts the program's name before an error that does not start with a place.
func describe(err error) string {
	switch missing, isPath := errors.AsType[*fs.PathError](err); {
	case is[several](err), is[diag.List](err), is[inFile](err), is[*plan.SyntaxError](err), is[*packcsv.Error](err), is[*planner.BudgetError](err):
		return err.Error()
	case errors.Is(err, context.Canceled):
		return "wsplan: interrupted"
	case isPath && err.Error() == missing.Error():
		return fmt.Sprintf("%s: %v", missing.Path, missing.Err)
	}
	return "wsplan: " + err.Error()
}
