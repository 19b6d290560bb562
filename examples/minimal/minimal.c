/* The same from C, where the program owns every array. */
#include <perch/perch.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int16_t samples[] = {100, 4196, 8292, 12388};
  float celsius[4];
  float average;
  const perch_array inputs[] = {
      {.name = "raw", .data = samples, .type = PERCH_I16, .rank = 1, .shape = {4}}};
  const perch_array outputs[] = {
      {.name = "celsius", .data = celsius, .type = PERCH_F32, .rank = 1, .shape = {4}},
      {.name = "average", .data = &average, .type = PERCH_F32}};

  perch_pipeline* pipeline;
  perch_status status = perch_load(argc > 1 ? argv[1] : "calibrate.toml", NULL, &pipeline);
  if (status == PERCH_OK) status = perch_set_number(pipeline, "gain", 2.0);
  if (status == PERCH_OK) status = perch_run_into(pipeline, inputs, 1, outputs, 2, NULL);
  perch_free(pipeline);

  if (status != PERCH_OK) {
    fprintf(stderr, "%s\n", perch_error());
    return 1;
  }
  for (int at = 0; at < 4; ++at) printf("%g ", celsius[at]);
  printf("average %g\n", average);
  return 0;
}
