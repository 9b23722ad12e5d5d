package report_test

import (
	"bytes"
	"fmt"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/planner/report"
)

func Example() {
	p, err := plan.Load("../../configs/tutorial.plan.json")
	if err != nil {
		panic(err)
	}
	picture, err := report.SVG(p, nil)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s\n", bytes.Split(picture, []byte("\n"))[1])
	// Output: <title>Memory plan of tutorial</title>
}
