#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    struct WireTests {
      private static let tokens: KeyValuePairs = [
        "lobby": "lobby", "Az-09_": "Az-09_", "": "%", "%": "%25", "a.b": "a%2Eb", "a%2Eb": "a%252Eb", "a b": "a%20b",
        "*": "%2A", ">": "%3E", "x\r\nPUB y": "x%0D%0APUB%20y", "\0": "%00", "cafe\u{301}": "caf%C3%A9",
        "\u{212A}": "K",
        "\u{FEFF}a": "%EF%BB%BFa", "a\u{315}\u{897}": "a%E0%A2%97%CC%95", "🙂": "%F0%9F%99%82",
      ]

      @Test func keysAreEscapedAsDocumentedInBothDirections() async throws {
        let pair = try await Pair()
        let (stranger, numbers) = (pair.server.stranger(), try pair.here.numbers)
        stranger.exchange("SUB > 1\r\n")
        for (key, _) in Self.tokens { try numbers.send(7, key: key) }
        try await pair.here.flush()
        #expect(stranger.exchange("UNSUB 1\r\n") == Self.tokens.map { "MSG n.\($1) 1 1\r\n7\r\n" }.joined())

        let (all, each) = (numbers.events.map(\.key).log(), Self.tokens.map { numbers.events(key: $0.key).log() })
        try await pair.here.flush()
        stranger.exchange(Self.tokens.map { "PUB n.\($1) 1\r\n8\r\n" }.joined())
        try await pair.there.catchUp(pair.here)
        #expect(all.value == Self.tokens.map(\.key))
        #expect(each.allSatisfy { $0.value == [8] })
      }

      @Test func equalStringsAreOneKey() async throws {
        let pair = try await Pair()
        let log = try pair.there.numbers.events(keys: ["\u{E9}", "\u{D55C}"]).map(\.value).log()
        try await pair.there.flush()
        for (value, key) in ["e\u{301}", "\u{1112}\u{1161}\u{11AB}", "e"].enumerated() {
          try pair.here.numbers.send(value, key: key)
        }
        try await pair.here.catchUp(pair.there)
        #expect(log.value == [0, 1])
      }

      /// Promise: Failures.
      @Test func whatCannotBeReadIsReportedOnceAndTheNextMessageArrives() async throws {
        let pair = try await Pair()
        let logs = try (0..<2).map { _ in try pair.here.numbers.events.map(\.value).log() }
        let problems = pair.here.problems.log()
        try await pair.here.flush()
        let misspelt = ["%2e", "%61", "%F", "%FF", "e%CC%81", "a:b", "é", "%%"].map { "PUB n.\($0) 1\r\n1\r\n" }
        pair.server.stranger().exchange(
          misspelt.joined() + "PUB n.a 8\r\n\"secret\"\r\nPUB n.a 0\r\n\r\nPUB n.a 1\r\n2\r\n")
        try await pair.there.catchUp(pair.here)
        #expect(logs.map(\.value) == [[2], [2]])
        #expect(problems.value.map(\.kind) == Array(repeating: .undecodable, count: misspelt.count + 2))
        #expect(problems.value.last?.description == "A message on \"n.a\" cannot be decoded as Int")
        #expect(problems.value.last?.underlyingError is DecodingError)
      }

      @Test func aBadSubjectIsRefusedByName() async throws {
        let pair = try await Pair()
        for subject in ["", "a b", "a.", ".a", "a..b", "a.*", "a.>", "a*", "a\r\nb", "a\0", "é"] {
          let error = await refusal { try pair.here.emitter(Int.self, subject: subject) }
          #expect(error?.kind == .invalidArgument)
          #expect(error?.description.contains(subject.debugDescription) == true)
        }
        #expect(await refusal { try pair.here.emitter(Int.self, subject: String(repeating: "a", count: 3999)) } != nil)
        #expect(await refusal { try pair.here.emitter(Int.self, subject: "$my-app.v1.chat") } == nil)
      }

      @Test(arguments: [4096, 512])
      func theLongestKeyArrivesAndALongerOneIsRefused(controlLine: Int) async throws {
        let pair = try await Pair("max_control_line: \(controlLine)") {
          if controlLine != 4096 { $0.maximumSubjectLength = controlLine - 96 }
        }
        let longest = String(repeating: "k", count: controlLine - 96 - 2)
        let problems = pair.there.problems.log()
        let log = try pair.there.numbers.events(keys: [longest, longest + "k"]).map(\.value).log()
        #expect(try await pair.there.numbers.events(key: longest + "k").values().next(timeout: .seconds(30)) == nil)
        try await pair.there.flush()
        for key in [
          longest + "k", String(repeating: ".", count: controlLine / 3),
          "a" + String(repeating: "\u{301}", count: 1 << 20),
        ] {
          let error = await refusal { try pair.here.numbers.send(-1, key: key) }
          #expect(error?.kind == .tooLarge)
          #expect((error?.description.utf8.count ?? .max) < 1000)
        }
        for value in 0..<200 { try pair.here.numbers.send(value, key: longest) }
        try await pair.here.catchUp(pair.there)
        #expect(log.value == Array(0..<200))
        #expect(problems.value.map(\.kind) == [.tooLarge, .tooLarge])
      }
    }
  }
#endif
