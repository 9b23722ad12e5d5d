// Package gorgonia serves applications that launch their kernels with gorgonia.org/cu.
//
// It is built only with the tag gorgonia, because cu needs cgo and CUDA 12 headers, and a program
// that links it does not start without a GPU. Both libraries work in one context, the
// application's, so pointers, streams and events pass between them. See examples/gorgonia.
package gorgonia
