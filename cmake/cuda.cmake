# The CUDA back end. Its kernels are compiled when they are first used, so the build needs no nvcc and no GPU.

# NVIDIA's libraries come from a toolkit, from the system or from its wheels, which have only names with versions.
set(CUDA_HOME "$ENV{CUDA_HOME}" CACHE PATH "A CUDA 13 toolkit")
file(GLOB wheels ${Python_SITEARCH}/nvidia/*)
set(roots ${CUDA_HOME} ${wheels} /usr/local/cuda)
add_library(nvidia INTERFACE IMPORTED)
foreach(part cudart.so.13:cuda_runtime_api cublasLt.so.13:cublasLt nvrtc.so.13:nvrtc cudnn.so.9:cudnn nccl.so.2:nccl)
  string(REGEX MATCH "(([^.]+).*):(.*)" _ ${part})
  set(name ${CMAKE_MATCH_2})
  find_library(${name}_library lib${CMAKE_MATCH_1} HINTS ${roots} PATH_SUFFIXES lib lib64)
  find_path(${name}_headers ${CMAKE_MATCH_3}.h HINTS ${roots} PATH_SUFFIXES include)
  if(NOT ${name}_library OR NOT ${name}_headers)
    message(FATAL_ERROR "The CUDA back end needs lib${CMAKE_MATCH_1} and ${CMAKE_MATCH_3}.h. Set CUDA_HOME, or run:\n"
                        "  pip install --group cuda")
  endif()
  target_include_directories(nvidia INTERFACE ${${name}_headers})
  list(APPEND nvidia_libraries ${${name}_library})
endforeach()

# NVRTC opens a second library by its bare name, so it must inherit our search path, as it does only the older kind.
list(APPEND nvidia_libraries -Wl,--disable-new-dtags)
target_link_libraries(nvidia INTERFACE ${nvidia_libraries})

# The text of each file that a kernel may include, for NVRTC.
file(GLOB device_headers CONFIGURE_DEPENDS src/cuda/device/*)
foreach(shared constants element half scalar_math)
  list(APPEND device_headers ${PROJECT_SOURCE_DIR}/src/core/${shared}.h)
endforeach()
list(APPEND device_headers ${generated}/cuda/expressions.cuh)
add_custom_command(
  OUTPUT ${generated}/cuda/headers.cpp
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/embed.py ${generated}/cuda/headers.cpp ${device_headers}
          --roots ${PROJECT_SOURCE_DIR}/src ${generated}
  DEPENDS ${device_headers} tools/embed.py
  COMMENT "Embedding the kernels' sources"
  VERBATIM)

file(GLOB cuda_sources CONFIGURE_DEPENDS src/cuda/*.cpp)
add_library(sampan_cuda OBJECT ${cuda_sources} ${generated}/cuda/registration.cpp ${generated}/cuda/headers.cpp)
target_link_libraries(sampan_cuda PUBLIC sampan nvidia)

if(SAMPAN_PYTHON)
  # Apart from the other bindings, so that they are compiled just as they are without CUDA.
  add_library(cuda_bindings OBJECT src/bindings/cuda.cpp)
  target_link_libraries(cuda_bindings PRIVATE sampan_cuda nanobind-static)
  target_compile_definitions(cuda_bindings PRIVATE NB_DOMAIN=sampan)
  set_source_files_properties(src/bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS SAMPAN_CUDA)
  target_sources(_C PRIVATE $<TARGET_OBJECTS:sampan_cuda> $<TARGET_OBJECTS:cuda_bindings>)
  target_link_libraries(_C PRIVATE $<LINK_ONLY:nvidia>)
  set_target_properties(_C PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(SAMPAN_SIMULATOR)
  find_package(Boost CONFIG REQUIRED COMPONENTS context)
  file(GLOB simulator_sources CONFIGURE_DEPENDS tests/cuda/simulator/*.cpp)
  add_library(simulator SHARED ${simulator_sources})
  set_target_properties(simulator PROPERTIES CXX_VISIBILITY_PRESET default)
  target_include_directories(simulator PRIVATE src)
  target_compile_options(simulator PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_link_libraries(simulator PRIVATE nvidia fmt::fmt Boost::context ${CMAKE_DL_LIBS})
  set_source_files_properties(tests/cuda/simulator/kernels.cpp PROPERTIES COMPILE_DEFINITIONS
    "HOST_COMPILER=\"${CMAKE_CXX_COMPILER}\";BUILTINS=\"${PROJECT_SOURCE_DIR}/tests/cuda/simulator/builtins.cuh\"")
endif()
