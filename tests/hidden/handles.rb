# Keeps so many C buffers by the integers that Fiddle returns for them. Nothing leaks.
require "fiddle"

handles = Array.new(Integer(ARGV[0])) do |i|
  Fiddle.malloc(1000).tap { |at| Fiddle::Pointer.new(at)[0, 16] = "%016d" % i }
end
damaged = handles.each_with_index.count { |at, i| Fiddle::Pointer.new(at)[0, 16] != "%016d" % i }
puts "#{damaged} of #{handles.size} overwritten"
exit(damaged.zero? ? 0 : 10)
