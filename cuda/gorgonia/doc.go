// Package gorgonia serves applications that launch their kernels with gorgonia.org/cu.
//
// It is built only with the tag gorgonia, because cu needs cgo and CUDA 12 headers, and a program
// that links it does not start without a GPU. Both libraries must work in the GPU's primary
// context (cu.Device.RetainPrimaryCtx); pointers, streams and events then pass between them.
package gorgonia
