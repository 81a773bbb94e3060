#if NATS
  import Foundation

  struct Tick: Codable, Sendable {
    var number: Int
    var price: Double = 101.25
  }

  /// The codec, which both clients share.
  enum Format: String, CaseIterable {
    case json = "JSON"
    case raw = "16 raw bytes"

    private static let encoder: JSONEncoder = JSONEncoder()
    private static let decoder: JSONDecoder = JSONDecoder()

    func encode(_ tick: Tick) throws -> Data {
      self == .json ? try Self.encoder.encode(tick) : withUnsafeBytes(of: tick) { Data($0) }
    }

    func decode(_ data: Data) throws -> Tick {
      self == .json
        ? try Self.decoder.decode(Tick.self, from: data) : data.withUnsafeBytes { $0.loadUnaligned(as: Tick.self) }
    }
  }
#endif
