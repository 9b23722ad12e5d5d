// Package req is the arithmetic of memory requirements: merging alternatives by
// max-and-align, and laying parts end to end. The rules give the same values as
// CV-CUDA's workspace requirements. Every operation checks for overflow.
package req

import (
	"errors"
	"fmt"
	"math"
)

// ErrOverflow reports a size that does not fit 63 bits.
var ErrOverflow = errors.New("size does not fit 63 bits")

// Block is the need for Size bytes at an address that is a multiple of Align.
// Align is a power of two, and may be 0 only when Size is 0.
type Block struct {
	Size  int64
	Align int64
}

// Set is a need in all three memories.
type Set = PerMemory[Block]

// Validate reports a negative size or an alignment that is not a power of two.
func (b Block) Validate() error {
	switch {
	case b.Size < 0:
		return fmt.Errorf("size %d is negative", b.Size)
	case b == Block{}:
		return nil
	case b.Align <= 0 || b.Align&(b.Align-1) != 0:
		return fmt.Errorf("alignment %d is not a power of two", b.Align)
	}
	return nil
}

// Merge returns the block that serves b or other, one at a time: the larger
// alignment, and the larger size rounded up to it.
func (b Block) Merge(other Block) (Block, error) {
	if err := errors.Join(b.Validate(), other.Validate()); err != nil {
		return Block{}, err
	}
	align := max(b.Align, other.Align)
	size, err := AlignUp(max(b.Size, other.Size), align)
	if err != nil {
		return Block{}, err
	}
	return Block{size, align}, nil
}

// Append lays part after b, for use at the same time, and returns the whole
// with the part's offset. The part starts and ends at its own alignment.
func (b Block) Append(part Block) (whole Block, offset int64, err error) {
	if err := errors.Join(b.Validate(), part.Validate()); err != nil {
		return Block{}, 0, err
	}
	offset, err = AlignUp(b.Size, max(part.Align, 1))
	if err != nil {
		return Block{}, 0, err
	}
	size, err := AlignUp(part.Size, part.Align)
	if err != nil || size > math.MaxInt64-offset {
		return Block{}, 0, ErrOverflow
	}
	return Block{offset + size, max(b.Align, part.Align)}, offset, nil
}

// Merge applies [Block.Merge] to each memory of the sets.
func Merge(sets ...Set) (Set, error) {
	var merged Set
	for _, set := range sets {
		for _, m := range Memories() {
			block, err := merged.At(m).Merge(*set.At(m))
			if err != nil {
				return Set{}, fmt.Errorf("%s: %w", m, err)
			}
			*merged.At(m) = block
		}
	}
	return merged, nil
}

// AlignUp rounds size up to a multiple of align, under the rules of [Block].
func AlignUp(size, align int64) (int64, error) {
	if err := (Block{size, align}).Validate(); err != nil || size == 0 {
		return 0, err
	}
	if size > math.MaxInt64-(align-1) {
		return 0, ErrOverflow
	}
	return (size + align - 1) &^ (align - 1), nil
}
