cmake_minimum_required(VERSION 3.24)
project(sampan LANGUAGES CXX)

option(SAMPAN_PYTHON "Build the Python module" ON)
option(SAMPAN_CUDA "Build the CUDA back end" OFF)
option(SAMPAN_SIMULATOR "Build the simulated GPU on which the CUDA back end is tested" OFF)
option(SAMPAN_TESTS "Build the C++ tests" OFF)
option(SAMPAN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(SAMPAN_FUZZ "Build the fuzzer of the model readers, with clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/dependencies.cmake)
include(cmake/generate.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/core/*.cpp src/ops/*.cpp src/autograd/*.cpp src/graph/*.cpp
     src/cpu/*.cpp src/formats/*.cpp)
# Objects, not an archive: the back end and the tape register themselves, and nothing names them to the linker.
add_library(sampan OBJECT ${sources} ${generated_sources})
add_dependencies(sampan opgen)
target_include_directories(sampan PUBLIC src ${generated})
target_link_libraries(sampan PUBLIC fmt::fmt OpenMP::OpenMP_CXX PRIVATE hwy::hwy Eigen3::Eigen
                                                                nlohmann_json::nlohmann_json protozero)
target_compile_definitions(sampan PRIVATE EIGEN_DONT_PARALLELIZE)
# Integer tensors wrap on overflow, and kernels move elements through any type of the same size.
target_compile_options(sampan PUBLIC -Wall -Wextra -Wno-missing-field-initializers
                              PRIVATE -fwrapv -fno-strict-aliasing -fno-math-errno)

file(GLOB simd_sources CONFIGURE_DEPENDS src/cpu/simd/*.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(simd_options -mssse3 "-DHWY_DISABLED_TARGETS=~(HWY_SSSE3|HWY_AVX2|HWY_AVX3)")
else()
  set(simd_options -DHWY_COMPILE_ONLY_STATIC)
endif()
set(vectorize $<$<NOT:$<BOOL:${SAMPAN_SANITIZE}>>:-O3>)
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "${vectorize};${simd_options}")
set_source_files_properties(src/cpu/attention.cpp src/cpu/channel_norm.cpp src/cpu/copy.cpp src/cpu/fused.cpp
                            src/cpu/indexing.cpp
                            PROPERTIES COMPILE_OPTIONS ${vectorize})

if(SAMPAN_SANITIZE)
  target_compile_options(sampan PUBLIC -O1 -g1 -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  target_link_options(sampan PUBLIC -fsanitize=address,undefined)
endif()

if(SAMPAN_FUZZ)
  # The kernels get only checked arguments, and would take most of the time to compile.
  file(GLOB_RECURSE kernels src/cpu/*.cpp)
  target_compile_options(sampan PUBLIC -O1 -g1 -fsanitize=address,fuzzer-no-link)
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=address)
  add_executable(fuzz_readers tests/fuzz/readers.cpp)
  target_link_libraries(fuzz_readers PRIVATE sampan -fsanitize=address,fuzzer)
endif()

if(SAMPAN_PYTHON)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS src/bindings/*.cpp)
  list(FILTER binding_sources EXCLUDE REGEX "/cuda\\.cpp$")
  nanobind_add_module(_C NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN sampan ${binding_sources})
  target_link_libraries(_C PRIVATE sampan)
  install(TARGETS _C DESTINATION sampan COMPONENT python)
  install(FILES ${generated}/python/_ops.pyi DESTINATION sampan COMPONENT python)
  install(FILES ${generated}/python/_generated.py DESTINATION sampan/tensor COMPONENT python)
endif()

if(SAMPAN_CUDA)
  include(cmake/cuda.cmake)
endif()

include(cmake/library.cmake)

if(SAMPAN_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
  add_executable(sampan_tests EXCLUDE_FROM_ALL ${test_sources})
  target_link_libraries(sampan_tests PRIVATE sampan GTest::gtest_main)
endif()
