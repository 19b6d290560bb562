#pragma once
#include <stddef.h>
#include <stdint.h>

#include "perch/export.hpp"
#include "perch/version.h"

/* Perch for C, and for other languages. Each function is the member of perch::Pipeline with that
 * name: see perch/pipeline.hpp. A failure leaves the pipeline usable. */
#ifdef __cplusplus
extern "C" {
#endif

typedef struct perch_pipeline perch_pipeline;

typedef enum perch_status {
  PERCH_OK = 0,
  PERCH_ERROR_MACHINE = 1, /* the device, the compiler, memory or the disk failed */
  PERCH_ERROR_INPUT = 2,   /* the pipeline, an array or an option is wrong */
  PERCH_STOPPED = 3        /* a callback ended the run */
} perch_status;

enum perch_type {
  PERCH_BOOL,
  PERCH_I8,
  PERCH_U8,
  PERCH_I16,
  PERCH_U16,
  PERCH_I32,
  PERCH_U32,
  PERCH_I64,
  PERCH_U64,
  PERCH_F16,
  PERCH_F32,
  PERCH_F64,
  PERCH_BF16
};

#define PERCH_MAX_RANK 8

/* The structs keep their size in every version. Start each from zero, as an initializer does. */
typedef struct perch_array {
  const char* name;
  void* data;
  int32_t type; /* a perch_type */
  int32_t rank;
  int64_t shape[PERCH_MAX_RANK];
  const int64_t* strides; /* in elements; NULL for dense, in C order */
  int32_t on_device;
  int32_t reserved[7];
} perch_array;

/* NULL stands for all the defaults. */
typedef struct perch_options {
  /* Ends with NULL. Each is one of "device=cuda:1", "launcher=thrust", "threads=4", "arch=sm_90",
   * "memory=256M", "capturable=true", "off=PASS", "place.NAME=WHERE", "table.NAME=FILE" and
   * "plugin=FILE". */
  const char* const* settings;
  void (*on_warning)(const char* message, void* context);
  void* context;
  void* reserved[5];
} perch_options;

PERCH_API const char* perch_version(void);
/* The message of this thread's last failure, valid until its next one. */
PERCH_API const char* perch_error(void);

PERCH_API perch_status perch_load(const char* path, const perch_options* options,
                                  perch_pipeline** pipeline);
/* `folder` may be NULL. */
PERCH_API perch_status perch_parse(const char* text, const char* folder,
                                   const perch_options* options, perch_pipeline** pipeline);
PERCH_API perch_status perch_copy(const perch_pipeline* pipeline, perch_pipeline** copy);
PERCH_API void perch_free(perch_pipeline* pipeline);

/* An input, uniform or table: see perch::Description. Only Perch makes one. */
typedef struct perch_description {
  const char* name;
  const char* doc;
  const char* changes;        /* "often", "rarely" or "never"; "" for an input */
  const perch_array* initial; /* must not be written; NULL for an input or a table's formula */
  double min;
  double max;
  int32_t type;
  int32_t rank;                  /* -1 for an input that declares no shape */
  int64_t shape[PERCH_MAX_RANK]; /* -1 where each run chooses */
  int64_t reserved[5];
} perch_description;

/* Each list is valid until the pipeline is freed, or asked for that list again. */
PERCH_API perch_status perch_inputs(perch_pipeline* pipeline, const perch_description** list,
                                    size_t* count);
PERCH_API perch_status perch_uniforms(perch_pipeline* pipeline, const perch_description** list,
                                      size_t* count);
PERCH_API perch_status perch_tables(perch_pipeline* pipeline, const perch_description** list,
                                    size_t* count);
PERCH_API perch_status perch_files(perch_pipeline* pipeline, const char* const** list,
                                   size_t* count);

/* Of `inputs`, only names and shapes are read. */
PERCH_API perch_status perch_check(const perch_pipeline* pipeline, const perch_array* inputs,
                                   size_t input_count);
PERCH_API perch_status perch_check_replaces(const perch_pipeline* pipeline,
                                            const perch_pipeline* running,
                                            const perch_array* inputs, size_t input_count);

/* The copy is dense and has that name, so perch_set takes it. Pass it to perch_free_array. */
PERCH_API perch_status perch_get(const perch_pipeline* pipeline, const char* name,
                                 perch_array** value);
PERCH_API perch_status perch_get_number(const perch_pipeline* pipeline, const char* name,
                                        double* value);
PERCH_API perch_status perch_set(perch_pipeline* pipeline, const perch_array* value);
PERCH_API perch_status perch_set_number(perch_pipeline* pipeline, const char* name, double value);
PERCH_API perch_status perch_bind(perch_pipeline* pipeline, const perch_array* array);
PERCH_API perch_status perch_unbind(perch_pipeline* pipeline, const char* name);

PERCH_API size_t perch_output_count(const perch_pipeline* pipeline);
/* Fills in the name, type and shape of every output for these inputs, and clears the rest. The
 * names last as long as the pipeline. */
PERCH_API perch_status perch_outputs(perch_pipeline* pipeline, const perch_array* inputs,
                                     size_t input_count, perch_array* outputs, size_t output_count);
/* `stream` is a cudaStream_t. */
PERCH_API perch_status perch_run_into(perch_pipeline* pipeline, const perch_array* inputs,
                                      size_t input_count, const perch_array* outputs,
                                      size_t output_count, void* stream);
/* Sets the rank and shape of the output that `output` names. */
PERCH_API perch_status perch_last_shape(const perch_pipeline* pipeline, perch_array* output);
PERCH_API perch_status perch_update(perch_pipeline* pipeline, void* stream);
PERCH_API perch_status perch_reset(perch_pipeline* pipeline, void* stream);

/* Of `inputs`, only names and shapes are read. `format` and `arch` may be NULL. The text is valid
 * until the pipeline is freed, or planned again. */
PERCH_API perch_status perch_plan(perch_pipeline* pipeline, const char* format, const char* arch,
                                  const perch_array* inputs, size_t input_count, const char** text);

/* See perch::PlanSummary. Only Perch makes these. */
typedef struct perch_summary_kernel {
  const char* name;
  const char* schedule;
  int64_t bytes_moved;
  double microseconds;
  int64_t reserved[4];
} perch_summary_kernel;

typedef struct perch_summary_value {
  const char* name;
  const char* kernel;
  const char* placement;
  const char* reason;
  int64_t bytes;
  int64_t reserved[3];
} perch_summary_value;

typedef struct perch_summary {
  const char* arch;
  const perch_summary_kernel* kernels;
  size_t kernel_count;
  const perch_summary_value* values;
  size_t value_count;
  double microseconds;
  int64_t device_bytes;
  int64_t reserved[5];
} perch_summary;

/* As perch_plan. The summary is valid until the pipeline is freed, or asked for another. */
PERCH_API perch_status perch_plan_summary(perch_pipeline* pipeline, const char* arch,
                                          const perch_array* inputs, size_t input_count,
                                          const perch_summary** summary);

/* Files. Each function is the one of that name in perch/files.hpp. */

/* The settings of `options` are "type=f32" and "normalize=true". The array is dense and has no
 * name; it lasts until perch_free_array, which takes only those and perch_get's. */
PERCH_API perch_status perch_read_array(const char* file, const perch_options* options,
                                        perch_array** array);
PERCH_API void perch_free_array(perch_array* array);
/* These take no settings, and only the second reads names. */
PERCH_API perch_status perch_write_array(const char* file, const perch_array* array,
                                         const perch_options* options);
PERCH_API perch_status perch_write_columns(const char* file, const perch_array* columns,
                                           size_t count, const perch_options* options);

typedef struct perch_file {
  const char* name; /* of an input or output */
  const char* file;
} perch_file;

/* The outputs of a run that have no file. */
typedef struct perch_results perch_results;

/* NULL stands for all the defaults. A callback returns 0 to go on, and anything else to stop. */
typedef struct perch_file_options {
  /* Ends with NULL. Each is "split=AXIS", "frames=INPUT" or "skip_large_results=true". */
  const char* const* settings;
  /* `fraction` is -1 while it is unknown. */
  int (*on_progress)(double fraction, int64_t bytes, void* context);
  /* For each file of a batch. If it failed, perch_error() says why. `results` last for the call. */
  int (*on_file)(const char* file, perch_status status, const perch_results* results,
                 void* context);
  void* context;
  void* reserved[4];
} perch_file_options;

/* `results` may be NULL. If not, pass what it gets to perch_free_results. */
PERCH_API perch_status perch_run_files(const perch_pipeline* pipeline, const perch_file* inputs,
                                       size_t input_count, const perch_file* outputs,
                                       size_t output_count, const perch_file_options* options,
                                       perch_results** results);
PERCH_API perch_status perch_run_batch(const perch_pipeline* pipeline, const perch_file* inputs,
                                       size_t input_count, const perch_file* outputs,
                                       size_t output_count, const perch_file_options* options);
/* A dense host array that lasts as long as `results`; NULL if there is none of that name. */
PERCH_API const perch_array* perch_result(const perch_results* results, const char* name);
PERCH_API void perch_free_results(perch_results* results);

#ifdef __cplusplus
}
#endif
