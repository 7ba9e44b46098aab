# A project of its own, built outside the checkout against an installed genc.
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(genc 0.1 REQUIRED)

foreach(program api indirect)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE genc::genc)
endforeach()
