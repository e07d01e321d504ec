cmake_minimum_required(VERSION 3.24)
project(sampan_examples LANGUAGES CXX)

find_package(sampan REQUIRED)

foreach(example predict train)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE sampan::sampan)
endforeach()
