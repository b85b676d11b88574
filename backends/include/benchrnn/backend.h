/* The interface between benchrnn and an RNN implementation.
 *
 * A backend is a shared library that exports benchrnn_backend_entry(). For each case the driver
 * calls
 *
 *     create -> { load -> run forward -> [run backward] -> store }... -> destroy
 *
 * on one thread. Several instances may exist at once. Each load may bring other values, and the
 * passes may run several times after one load, each time from the loaded inputs. docs/backends.md
 * has the cell equations and the gate orders. */
#ifndef BENCHRNN_BACKEND_H
#define BENCHRNN_BACKEND_H

/* NOLINTBEGIN(modernize-*,performance-enum-size): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BENCHRNN_INTERFACE_VERSION 2
#define BENCHRNN_MAX_RANK 5

typedef enum {
  BENCHRNN_OK,
  BENCHRNN_UNSUPPORTED,      /* a known limit of the backend: the case is skipped */
  BENCHRNN_UNSUPPORTED_TYPE, /* the machine or backend lacks a data type: skipped */
  BENCHRNN_NOT_SELECTED,     /* select() declined every implementation that would do: skipped */
  BENCHRNN_OUT_OF_MEMORY,    /* the device is too small: skipped */
  BENCHRNN_UNIMPLEMENTED,    /* a refusal that no known limit explains: the case fails */
  BENCHRNN_FAILED,           /* an error, or a fault that the backend found in itself */
  BENCHRNN_BROKEN            /* as FAILED, and this process can run no further case */
} benchrnn_status;

typedef enum { BENCHRNN_F32, BENCHRNN_BF16, BENCHRNN_F16, BENCHRNN_U8, BENCHRNN_S8 } benchrnn_type;

typedef enum {
  BENCHRNN_RNN,
  BENCHRNN_LSTM,
  BENCHRNN_GRU,
  BENCHRNN_LBR_GRU,
  BENCHRNN_AUGRU,
  BENCHRNN_LBR_AUGRU,
  BENCHRNN_COUPLED_LSTM /* inference only; the forget gate is 1 - i, and its weights are ignored */
} benchrnn_cell;

typedef enum {
  /* A backend is offered a problem with one of these four only if it has declared it. */
  BENCHRNN_JOINED_STACKS = 1,
  BENCHRNN_NO_BIAS = 2,
  BENCHRNN_CLIP = 4,
  BENCHRNN_FUNCTIONS = 8,
  /* On a CPU it keeps nothing from one load or run to the next, so a large case runs only once. */
  BENCHRNN_STATELESS = 16,
  /* It has a thread pool other than OpenMP's, whose idle threads must then not spin. */
  BENCHRNN_OWN_THREADS = 32
} benchrnn_feature;

typedef enum { BENCHRNN_RELU, BENCHRNN_TANH, BENCHRNN_LOGISTIC } benchrnn_activation;

/* ONNX's activation functions. docs/backends.md has their formulas. */
typedef enum {
  BENCHRNN_FUNCTION_RELU,
  BENCHRNN_FUNCTION_TANH,
  BENCHRNN_FUNCTION_SIGMOID,
  BENCHRNN_FUNCTION_AFFINE,
  BENCHRNN_FUNCTION_LEAKY_RELU,
  BENCHRNN_FUNCTION_THRESHOLDED_RELU,
  BENCHRNN_FUNCTION_SCALED_TANH,
  BENCHRNN_FUNCTION_HARD_SIGMOID,
  BENCHRNN_FUNCTION_ELU,
  BENCHRNN_FUNCTION_SOFTSIGN,
  BENCHRNN_FUNCTION_SOFTPLUS
} benchrnn_function_kind;

typedef struct {
  benchrnn_function_kind kind;
  float alpha, beta; /* 0 if the function takes none */
} benchrnn_function;

/* APART: each direction is a stack of its own, and only the last layer's outputs are combined.
 * JOINED: each upper layer reads what DST_LAYER would hold if the layer below were the last. A
 * stack for which the two mean the same is always given as APART. */
typedef enum { BENCHRNN_APART, BENCHRNN_JOINED } benchrnn_stack;

typedef struct {
  int64_t input_channels, state_channels, hidden_channels, output_channels;
} benchrnn_layer;

typedef enum {
  BENCHRNN_LEFT_TO_RIGHT,
  BENCHRNN_RIGHT_TO_LEFT,
  BENCHRNN_CONCAT,
  BENCHRNN_SUM
} benchrnn_direction;

/* FWD_I; FWD_D, which keeps what backward would need; BWD_DW, which runs both passes. */
typedef enum { BENCHRNN_INFERENCE, BENCHRNN_TRAINING, BENCHRNN_GRADIENTS } benchrnn_purpose;

typedef enum { BENCHRNN_FORWARD, BENCHRNN_BACKWARD } benchrnn_pass;

/* The lowest precision to which f32 operands may be rounded. */
typedef enum {
  BENCHRNN_MATH_STRICT,
  BENCHRNN_MATH_TF32,
  BENCHRNN_MATH_F16,
  BENCHRNN_MATH_BF16,
  BENCHRNN_MATH_ANY
} benchrnn_math;

typedef enum { BENCHRNN_CPU, BENCHRNN_GPU } benchrnn_engine;

typedef enum { BENCHRNN_WARM, BENCHRNN_COLD_WEIGHTS, BENCHRNN_COLD_ALL } benchrnn_cache;

/* GRAPH: run() launches a pass that was captured beforehand, as a CUDA graph is. */
typedef enum { BENCHRNN_DIRECT, BENCHRNN_GRAPH } benchrnn_execution;

/* L layers, D directions, T steps, N batch, G gates. A gradient has its tensor's dimensions.
 * A layer uses the first input_channels rows of its WEIGHTS_LAYER. The others, which only a joined
 * stack has, are ignored, and their gradient is 0. */
typedef enum {
  BENCHRNN_SRC_LAYER,          /* T, N, input_channels */
  BENCHRNN_ATTENTION,          /* T, N, 1; AUGRU only */
  BENCHRNN_SRC_ITER,           /* L, D, N, state_channels; zeros when absent */
  BENCHRNN_SRC_ITER_C,         /* L, D, N, hidden_channels; LSTM only, zeros when absent */
  BENCHRNN_WEIGHTS_LAYER,      /* L, D, the layers' most input_channels, G, hidden_channels */
  BENCHRNN_WEIGHTS_ITER,       /* L, D, state_channels, G, hidden_channels */
  BENCHRNN_WEIGHTS_PEEPHOLE,   /* L, D, 3, hidden_channels */
  BENCHRNN_WEIGHTS_PROJECTION, /* L, D, hidden_channels, output_channels */
  BENCHRNN_BIAS,               /* L, D, G (G + 1 for LBR cells), hidden_channels; may be absent */
  BENCHRNN_DST_LAYER,          /* T, N, output_channels (twice that for concat) */
  BENCHRNN_DST_ITER,           /* L, D, N, output_channels; may be absent */
  BENCHRNN_DST_ITER_C,         /* L, D, N, hidden_channels; may be absent */
  BENCHRNN_DIFF_SRC_LAYER,
  BENCHRNN_DIFF_ATTENTION,
  BENCHRNN_DIFF_SRC_ITER,
  BENCHRNN_DIFF_SRC_ITER_C,
  BENCHRNN_DIFF_WEIGHTS_LAYER,
  BENCHRNN_DIFF_WEIGHTS_ITER,
  BENCHRNN_DIFF_WEIGHTS_PEEPHOLE,
  BENCHRNN_DIFF_WEIGHTS_PROJECTION,
  BENCHRNN_DIFF_BIAS,
  BENCHRNN_DIFF_DST_LAYER,
  BENCHRNN_DIFF_DST_ITER,   /* zeros when absent, which it may be while DST_ITER is present */
  BENCHRNN_DIFF_DST_ITER_C, /* likewise */
  BENCHRNN_TENSOR_COUNT
} benchrnn_tensor_id;

typedef struct {
  int32_t rank; /* 0: the problem has no such tensor */
  benchrnn_type type;
  int32_t any_layout; /* the user named no layout: the strides are row-major, and negotiable */
  int64_t dims[BENCHRNN_MAX_RANK];
  int64_t strides[BENCHRNN_MAX_RANK]; /* in elements; padding, after the last element too, is
                                         read-only */
} benchrnn_tensor;

/* A u8 or s8 activation is round(value * data_scale + data_shift), saturated; an s8 weight is
 * value * its scale. A count of 1 is a common scale, and otherwise there is one for each gate and
 * output channel. All layers and directions, and the layer and iteration weights, share them. */
typedef struct {
  float data_scale, data_shift;
  const float* weight_scales;
  int64_t weight_scale_count; /* 0: the problem is not int8 */
  const float* projection_scales;
  int64_t projection_scale_count;
} benchrnn_quantization;

typedef struct {
  benchrnn_engine engine;
  int32_t index;
  int32_t prefer_ymm;  /* --cpu-isa-hints: 1 prefer_ymm, 0 no_hints, -1 not given */
  const char* library; /* NULL, or the path of the library that the user wants tested */
} benchrnn_device;

/* The problem and all that it points to stay valid until destroy. */
typedef struct {
  benchrnn_device device;
  benchrnn_cell cell;
  benchrnn_activation activation; /* of BENCHRNN_RNN */
  float relu_slope;
  benchrnn_direction direction;
  benchrnn_purpose purpose;
  int64_t layers, steps, batch;
  int64_t input_channels, state_channels, hidden_channels, output_channels; /* slc sic dhc dic */
  /* NULL, or each row's number of steps (1 to `steps`, in no order). Both directions cover only
   * those steps; after them DST_LAYER and DIFF_SRC_LAYER are 0 (in int8, the level of a real 0),
   * and the inputs are ignored. */
  const int32_t* lengths;
  int32_t overwrite_gradients; /* 0: the gradients of weights and bias add to what they hold */
  benchrnn_math math;
  int32_t deterministic;
  int32_t user_scratchpad;
  int32_t linear; /* --skip-nonlinear: each activation is a multiplication by its scale */
  float linear_gate_scales[4], linear_cell_scale;
  benchrnn_quantization quantization;
  benchrnn_cache cache;    /* what a device backend evicts before each run, untimed */
  int32_t device_pointers; /* load() is given device memory; the driver never sets this */
  /* create() may change the strides of an any_layout tensor. When SRC_LAYER is bf16 or f16 it may
   * also give gradients that type. For a library with two biases it may give DIFF_BIAS 2 G gates:
   * see two_biases.hpp. It may change nothing else. An absent BIAS keeps its type, which is that
   * of an LSTM's cell state. */
  benchrnn_tensor tensors[BENCHRNN_TENSOR_COUNT];
  benchrnn_execution execution; /* the case is skipped unless the plan says the same */
  benchrnn_stack stack;
  const benchrnn_layer* layer_list; /* each layer's widths; the first has those above */
  float
      clip; /* 0, or the bound on the size of each gate's sum, peephole included; inference only */
  /* In inference, a problem may have functions of its own, which replace `activation` too. They are
   * by direction and role: the gates', the candidate's, and that of an LSTM's cell state. An RNN
   * has only the first. */
  int32_t has_functions;
  benchrnn_function functions[2][3];
  /* Of a problem from an ONNX node: the lengths of its activation_alpha and activation_beta. A
   * backend that builds such a node states as many, even if they are the defaults. */
  int32_t stated_alphas, stated_betas;
} benchrnn_problem;

/* What the driver offers. It stays valid until destroy. */
typedef struct {
  void* context;
  /* Says why a call is not returning BENCHRNN_OK, or gives describe()'s answer. */
  void (*explain)(void* context, const char* text);
  /* Whether the user wants the implementation of that name. */
  int (*select)(void* context, const char* implementation);
  /* For use in load(): host memory, 64-byte aligned, poisoned, and guarded at both ends. It lasts
   * until store() returns. `copy_of` is the tensor that it holds in another layout, or
   * BENCHRNN_TENSOR_COUNT; the copy of an input may not change once load() has returned. Returns
   * NULL when memory has run out. */
  void* (*allocate)(void* context, size_t bytes, benchrnn_tensor_id copy_of);
} benchrnn_host;

/* create() fills this in. It arrives zeroed. */
typedef struct {
  char implementation[128];
  uint64_t workspace_bytes; /* carried from forward to backward */
  uint64_t scratch_bytes;
  uint64_t copy_bytes;              /* host memory for tensors kept in another layout */
  int32_t alignment;                /* of the tensors' first elements, in bytes; 0: any */
  int32_t varies_between_runs;      /* equal inputs need not give equal bits */
  int32_t backward_keeps_workspace; /* backward may be repeated with no forward between */
  int32_t is_sequential;            /* it uses one thread, not omp_get_max_threads() */
  benchrnn_execution execution;     /* how run() will launch a pass */
  /* It adds each step's term to a parameter's gradient in that tensor's own type, as autograd does.
   * In 16 bits the bound then grows as the root of the number of steps. */
  int32_t rounds_gradients_by_step;
  /* A load, its runs and its store may also be made inside an OpenMP parallel region, by any one
   * thread, while the region's other threads do so for other instances. If one of those calls
   * fails, the same thread calls destroy. */
  int32_t is_reentrant;
} benchrnn_plan;

typedef struct {
  uint32_t interface_version; /* BENCHRNN_INTERFACE_VERSION */
  const char* name;
  /* Explains which library and device this is, or why the device cannot be used. */
  benchrnn_status (*describe)(const benchrnn_device* device, const benchrnn_host* host);
  /* Takes the best implementation that accepts the problem and that host->select() wants. */
  benchrnn_status (*create)(benchrnn_problem* problem, const benchrnn_host* host,
                            benchrnn_plan* plan, void** instance);
  /* data[id] is the tensor's first element, or NULL when it is absent. Outputs hold poison, or the
   * values to add to. A backend that works on copies takes each tensor's whole span. */
  benchrnn_status (*load)(void* instance, void* const data[BENCHRNN_TENSOR_COUNT]);
  /* Returns when the pass has finished. A backend with a clock of its own sets *seconds; otherwise
   * the driver times the call. */
  benchrnn_status (*run)(void* instance, benchrnn_pass pass, double* seconds);
  /* Brings the outputs to the memory given to load(). A backend that works on copies brings back
   * the inputs and the padding too, so that the driver sees any damage to them. */
  benchrnn_status (*store)(void* instance);
  void (*destroy)(void* instance);
  /* Optional: does ahead of load() the set-up that is slow, such as compiling kernels. It is
   * called on any thread, for several instances at once. It need not be called at all. */
  benchrnn_status (*prepare)(void* instance);
  uint32_t features; /* benchrnn_feature values, or-ed */
  /* 1 << cell for each that create() may be offered; 0 stands for BENCHRNN_RNN to _LBR_AUGRU. */
  uint32_t cells;
} benchrnn_backend;

__attribute__((visibility("default"))) const benchrnn_backend* benchrnn_backend_entry(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size) */

#endif
