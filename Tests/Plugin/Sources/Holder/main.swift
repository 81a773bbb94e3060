// Holds each public type in a private field, and uses it. A client's optimiser compiles the library's inlinable code for
// itself, and has crashed on code that every other build accepted. scripts/check-install fails if a public type has no
// such field here.

func expect<Value: Equatable>(_ found: Value, _ wanted: Value, file: StaticString = #fileID, line: UInt = #line) {
  guard found == wanted else { fatalError("found \(found), not \(wanted)", file: file, line: line) }
}

try await Emitters().run()
await State().run()
Classes().run()
SmallFamilies().run()
try await Bridge(server: CommandLine.arguments[1]).run()
