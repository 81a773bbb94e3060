#if NATS
  import Foundation
  import Synchronization

  /// One figure of one client. This process sends numbered ticks, and a second one checks their order and answers.
  struct Trial: Sendable {
    enum Measure: String, CaseIterable {
      case rate = "Messages a second"
      case roundTrip = "Round trip in µs"
    }

    let measure: Measure
    let format: Format
    let isBridge: Bool

    static let all: [Trial] = Measure.allCases.flatMap { measure in
      Format.allCases.flatMap { format in [false, true].map { Trial(measure: measure, format: format, isBridge: $0) } }
    }

    /// How many ticks get one answer.
    private var stride: Int { measure == .rate ? 10_000 : 1 }

    private func link(url: String, keys: (String, String)) async throws -> any Link {
      let subject =
        "bench\(Self.all.firstIndex { ($0.measure, $0.format, $0.isBridge) == (measure, format, isBridge) }!)"
      return isBridge
        ? try await BridgeLink(url: url, subject: subject, keys: keys, format: format)
        : BareLink(url: url, subject: subject, keys: keys, format: format, sendsAtOnce: measure == .roundTrip)
    }

    /// Runs in the second process. Each run starts at 1.
    func answer(url: String) async throws {
      let link = try await link(url: url, keys: ("back", "out"))
      let last = Atomic(0)
      try await link.listen { [stride] tick in
        let previous = last.load(ordering: .relaxed)
        last.store(tick.number, ordering: .relaxed)
        if tick.number != 1, tick.number != previous + 1 { stop("tick \(tick.number) came after \(previous)") }
        if tick.number.isMultiple(of: stride) { link.send(tick) }
      }
    }

    /// Returns a function that takes the figure once.
    func prepare(url: String) async throws -> @Sendable () -> Double {
      let (link, answers) = (try await link(url: url, keys: ("out", "back")), DispatchSemaphore(value: 0))
      try await link.listen { _ in answers.signal() }
      @Sendable func awaitAnswer() { if answers.wait(timeout: .now() + 30) == .timedOut { stop("no answer came") } }
      @Sendable func seconds(_ body: () -> Void) -> Double { ContinuousClock().measure(body) / .seconds(1) }

      guard measure == .rate else {
        return {
          median(
            (1...1000).map { number in
              1e6
                * seconds {
                  link.send(Tick(number: number))
                  awaitAnswer()
                }
            })
        }
      }
      // The sender stays at most five strides ahead, which is within both clients' limits, so nothing is dropped.
      let (strides, window) = (format == .json ? 15 : 60, 5)
      return {
        Double(strides * stride)
          / seconds {
            for index in 0..<strides + window {
              if index >= window { awaitAnswer() }
              if index < strides { for offset in 1...stride { link.send(Tick(number: index * stride + offset)) } }
            }
          }
      }
    }
  }

  func median(_ figures: [Double]) -> Double { figures.sorted()[figures.count / 2] }
#endif
