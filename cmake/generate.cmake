# Runs tools/opgen over ops/*.yaml. Sets `generated`, the output folder, and `generated_sources`.

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB declarations CONFIGURE_DEPENDS ops/*.yaml)
file(GLOB_RECURSE generator CONFIGURE_DEPENDS tools/opgen/*.py tools/opgen/templates/*)

set(generated_sources ${generated}/cpu/registration.cpp)
foreach(declaration ${declarations})
  cmake_path(GET declaration STEM family)
  list(APPEND generated_sources ${generated}/ops/${family}.cpp)
endforeach()
set(generated_headers ops/api.h ops/rules.h ops/table.h cpu/kernels.h cpu/expressions.inc cuda/kernels.h
    cuda/expressions.cuh)
list(TRANSFORM generated_headers PREPEND ${generated}/)

# The generator leaves unchanged files alone, so a stamp stands for its run.
add_custom_command(
  OUTPUT ${generated}/stamp
  BYPRODUCTS ${generated_sources} ${generated_headers} ${generated}/cuda/registration.cpp
  COMMAND ${Python_EXECUTABLE} -B -m opgen ${PROJECT_SOURCE_DIR}/ops ${generated}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools
  DEPENDS ${declarations} ${generator}
  COMMENT "Generating ops"
  VERBATIM)
add_custom_target(opgen DEPENDS ${generated}/stamp)
