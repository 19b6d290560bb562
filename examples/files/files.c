/* The same program as files.cpp. */
#include <inttypes.h>
#include <perch/perch.h>
#include <stdio.h>
#include <string.h>

static void warn(const char* message, void* context) {
  (void)context;
  fprintf(stderr, "warning: %s\n", message);
}

static int show_progress(double fraction, int64_t bytes, void* context) {
  (void)fraction, (void)context;
  fprintf(stderr, "%" PRId64 " bytes read\n", bytes);
  return 0;
}

static double average_in(const perch_results* results) {
  return *(const double*)perch_result(results, "average")->data;
}

static int report(const char* file, perch_status status, const perch_results* results,
                  void* context) {
  (void)context;
  if (status == PERCH_OK) {
    printf("%s %g\n", file, average_in(results));
  } else {
    fprintf(stderr, "%s\n", perch_error());
  }
  return 0;
}

static perch_status copy(const char* from, const char* to) {
  const perch_options options = {.on_warning = warn};
  perch_array* array = NULL;
  perch_status status = perch_read_array(from, &options, &array);
  if (status == PERCH_OK) status = perch_write_array(to, array, NULL);
  perch_free_array(array);
  return status;
}

static perch_status run(const char* action, const char* path, const char* from, const char* to) {
  const char* settings[] = {"memory=1M", NULL};
  const perch_options options = {.settings = settings, .on_warning = warn};
  const perch_file input = {"x", from};
  const perch_file output = {"y", to};
  perch_pipeline* pipeline = NULL;
  perch_status status = perch_load(path, &options, &pipeline);
  if (status != PERCH_OK) return status;
  if (strcmp(action, "batch") == 0) {
    const perch_file_options reporting = {.on_file = report};
    status = perch_run_batch(pipeline, &input, 1, &output, 1, &reporting);
  } else {
    const perch_file_options reporting = {.on_progress = show_progress};
    perch_results* results = NULL;
    status = perch_run_files(pipeline, &input, 1, &output, 1, &reporting, &results);
    if (status == PERCH_OK) printf("%g\n", average_in(results));
    perch_free_results(results);
  }
  perch_free(pipeline);
  return status;
}

int main(int argc, char** argv) {
  const int copies = argc > 1 && strcmp(argv[1], "copy") == 0;
  if (argc != (copies ? 4 : 5)) return 2;
  if ((copies ? copy(argv[2], argv[3]) : run(argv[1], argv[2], argv[3], argv[4])) == PERCH_OK) {
    return 0;
  }
  fprintf(stderr, "%s\n", perch_error());
  return 1;
}
