perch_component(audit)
# An audit mostly waits for nvcc, and this compiles in far less time than -O2.
target_compile_options(perch_audit PRIVATE $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O1>)
