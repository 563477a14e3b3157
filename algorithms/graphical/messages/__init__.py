"""Message passing: exact on trees and junction trees, approximate on graphs with cycles."""
