#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    struct PatternTests {
      @Test func patternsMatchInsideAKeyOnceAndBeforeDecoding() async throws {
        let (pair, decoded) = (try await Pair(), Log<Int>())
        let numbers = try pair.here.emitter(
          Int.self, subject: "n", encode: { Data("\($0)".utf8) },
          decode: {
            decoded.add(try JSONDecoder().decode(Int.self, from: $0))
            return decoded.value.last!
          })
        let log = numbers.events(matching: ["eu.>", "*.café"]).map { "\($0.key)=\($0.value)" }.log()
        let elsewhere = try pair.here.emitter(Int.self, subject: "n.eu").events(matching: ">").log()
        try await pair.here.flush()
        for (value, key) in ["eu.cafe\u{301}", "eu", "", "eu..a", "us.a", "eu.a b.c"].enumerated() {
          try pair.there.numbers.send(value, key: key)
        }
        try await pair.there.catchUp(pair.here)
        try numbers.send(9, key: "us.café")
        #expect(log.value == ["eu.café=0", "eu.a b.c=5", "us.café=9"])
        #expect(decoded.value == [0, 5] && elsewhere.value.isEmpty)
      }

      @Test func setsThatChangeAreFollowedAndWhatStaysMissesNothing() async throws {
        let pair = try await Pair()
        let (keys, patterns) = (ObservableValue<Set<String>>([]), ObservableValue<Set<TopicPattern>>([]))
        let logs = try [
          pair.here.numbers.events(keys: keys.readOnly), pair.here.numbers.events(matching: patterns.readOnly),
        ]
        .map { $0.map { "\($0.key)=\($0.value)" }.log() }
        for value in 0..<300 {
          keys.value = ["a.stays", "b.\(value % 3)"]
          patterns.value = ["a.*", TopicPattern(validating: "b.\(value % 3)")!]
          if value == 0 { try await pair.here.flush() }
          for key in ["a.stays", "c.never"] { try pair.there.numbers.send(value, key: key) }
        }
        try await pair.there.catchUp(pair.here)
        #expect(logs.allSatisfy { $0.value == (0..<300).map { "a.stays=\($0)" } })
        #expect(
          pair.server.clients.joined().filter { $0.hasPrefix("n.") }.sorted() == ["n.*", "n.a%2Estays", "n.b%2E2"])
      }
    }
  }
#endif
