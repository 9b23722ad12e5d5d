NVCC ?= nvcc
ARCH ?= native
BUILD := ../../.build

.PHONY: run
run: $(BUILD)/edges
	$<

$(BUILD)/edges: edges.cu launcher.cuh edges_plan.h
	mkdir -p $(BUILD)
	$(NVCC) -std=c++17 -O2 -arch=$(ARCH) -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -o $@ $<
