package packcsv_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/wsplan/wsplan/planner/pack"
	"github.com/wsplan/wsplan/planner/pack/packcsv"
)

func Example() {
	table, err := packcsv.Read("buffers.csv", strings.NewReader("id,lower,upper,size,offset\nframe,0,2,400,0\nrgb,1,3,1200,\nboxes,2,4,100,\n"))
	if err != nil {
		log.Fatal(err)
	}
	solution, err := pack.Solve(context.Background(), table.Problem, pack.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := table.Write(os.Stdout, solution.Offsets); err != nil {
		log.Fatal(err)
	}
	// Output:
	// id,lower,upper,size,offset
	// frame,0,2,400,0
	// rgb,1,3,1200,400
	// boxes,2,4,100,0
}

func ExampleRead_fault() {
	_, err := packcsv.Read("buffers.csv", strings.NewReader("id,lower,upper,size\nframe,2,2,400\n"))
	fmt.Println(err)
	// Output: buffers.csv:2: buffer "frame": upper 2 is not above lower 2
}
