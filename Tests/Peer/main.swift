// One side of scripts/check-nats-compatibility. It is built against this library, and against the release that made the
// formats. It trades values with the other side through a subject and a bucket, and fails unless it gets all of them.
import Foundation
import Observable
import ObservableNATS

struct Note: Codable, Equatable {
  var author: String
  var number: Int
}

let (server, me, other) = (CommandLine.arguments[1], CommandLine.arguments[2], CommandLine.arguments[3])
let keys = ["plain", "", "a.b", "a..b", "a b", "*", ">", "100%", "n=10", "two\r\nlines", "cafe\u{301}", "🙂"]
let connection = try await NATSConnection.connect(to: [server])
let notes = try connection.emitter(Note.self, subject: "notes")
let (byKey, all) = (notes.events(keys: keys).values(), notes.events.values())
try await connection.flush()

// Each makes one of the buckets, and writes to both.
let own = try await connection.dictionary(Note.self, bucket: me)
try await own.set(Note(author: me, number: -1), key: "removed")
try await own.remove(key: "removed")
for (number, key) in keys.enumerated() { try await own.set(Note(author: me, number: number), key: key) }
let meeting = try await connection.dictionary(Int.self, bucket: "meeting")
func meet(_ step: Int) async throws {
  try await meeting.set(step, key: me)
  for await reached in meeting.contents.events(key: other).values() where reached ?? 0 >= step { break }
}
func contents(by author: String) -> [String: Note] {
  Dictionary(uniqueKeysWithValues: keys.enumerated().map { ($1, Note(author: author, number: $0)) })
}

try await meet(1)
let theirs = try await connection.dictionary(Note.self, bucket: other)
precondition(theirs.contents.snapshot == contents(by: other))
try await meet(2)
for (number, key) in keys.enumerated() {
  try notes.send(Note(author: me, number: number), key: key)
  try await (number == 0 ? theirs.remove(key: key) : theirs.set(Note(author: me, number: number), key: key))
}
for stream in [byKey, all] {
  var heard: [String: Note] = [:]
  for await (key, note) in stream where note.author == other {
    heard[key] = note
    if heard.count == keys.count { break }
  }
  precondition(heard == contents(by: other))
}
let expected = contents(by: other).filter { $0.value.number > 0 }
for await _ in own.contents.changes.values() where own.contents.snapshot == expected { break }
try await meet(3)
await connection.close()
