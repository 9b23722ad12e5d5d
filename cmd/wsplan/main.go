// Command wsplan plans the memory of GPU pipelines. Run "wsplan help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/wsplan/wsplan/cmd/wsplan/internal/cli"
)

func main() {
	// The first Ctrl-C ends a search with its best so far; the second ends the program.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
