// Settings that any thread may change through their methods, and a speaker that follows a value derived from two of them.
import Observable

final class Settings: Sendable {
  private let volume: ObservableValue<Int> = ObservableValue(3)
  private let isMuted: ObservableValue<Bool> = ObservableValue(false)

  /// Others can read and follow this, but not set it.
  var loudness: ReadOnlyValue<Int> { volume.combined(with: isMuted) { volume, isMuted in isMuted ? 0 : volume } }

  func turnUp() { volume.modify { $0 = min($0 + 1, 10) } }

  func toggleMute() { isMuted.modify { $0.toggle() } }
}

final class Speaker: Sendable {
  init(settings: Settings) {
    settings.loudness.events.removeDuplicates().subscribe(self) { speaker, loudness in speaker.play(at: loudness) }
  }

  private func play(at loudness: Int) { print("playing at", loudness) }
}

let settings: Settings = Settings()
var speaker: Speaker? = Speaker(settings: settings)
// Prints "playing at 3"

settings.toggleMute()
// Prints "playing at 0"

settings.turnUp()  // It is still muted, so the speaker hears nothing.
settings.toggleMute()
// Prints "playing at 4"

speaker = nil  // Its subscription ends with it.
settings.turnUp()
print("loudness is", settings.loudness.value)
// Prints "loudness is 5"
