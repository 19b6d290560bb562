#include <perch/perch.h>
#include <stdio.h>

#if PERCH_VERSION_MAJOR == 0 && PERCH_VERSION_MINOR < 1
#error "this needs Perch 0.1"
#endif

int main(int argc, char** argv) {
  printf("%d.%d.%d %s\n", PERCH_VERSION_MAJOR, PERCH_VERSION_MINOR, PERCH_VERSION_PATCH,
         perch_version());
  perch_pipeline* pipeline;
  const perch_description* uniforms;
  size_t count = 0;
  perch_status status = perch_load(argv[argc - 1], NULL, &pipeline);
  if (status == PERCH_OK) status = perch_uniforms(pipeline, &uniforms, &count);
  for (size_t at = 0; at < count && status == PERCH_OK; ++at) {
    double value = 0;
    status = perch_get_number(pipeline, uniforms[at].name, &value);
    printf("%s %g\n", uniforms[at].name, value);
  }
  perch_free(pipeline);
  if (status != PERCH_OK) puts(perch_error());
  return status;
}
