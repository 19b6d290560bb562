# Run by perch_add_pipeline: writes to OUTPUT that TARGET depends on each line of the file LIST.
file(READ "${LIST}" files)
foreach(text TARGET files)
  string(REGEX REPLACE "([ #])" "\\\\\\1" ${text} "${${text}}")
  string(REPLACE "$" "$$" ${text} "${${text}}")
endforeach()
string(REPLACE "\n" " " files "${files}")
file(WRITE "${OUTPUT}" "${TARGET}: ${files}\n")
