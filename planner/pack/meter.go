package pack

import (
	"context"
	"sync/atomic"
)

// A meter counts work in steps, each about a nanosecond, so that where a search
// stops does not depend on the machine.
type meter struct {
	ctx       context.Context
	left      int64        // negative after a stretch of work that could not be cut short
	needless  *atomic.Bool // if set, the result would be thrown away
	nextCheck int64        // the value of left below which to look at ctx again
	stopped   bool
}

func newMeter(ctx context.Context, steps int64) *meter {
	return &meter{ctx: ctx, left: steps, nextCheck: never}
}

func (m *meter) spend(steps int) { m.left -= int64(steps) }

// running reports whether there are steps left and a reason to take them.
func (m *meter) running() bool { return m.left > 0 && m.wanted() }

// wanted reports whether anyone still waits for the result.
func (m *meter) wanted() bool {
	if m.left < m.nextCheck {
		m.nextCheck = m.left - 1<<16
		m.stopped = m.ctx.Err() != nil || m.needless != nil && m.needless.Load()
	}
	return !m.stopped
}
